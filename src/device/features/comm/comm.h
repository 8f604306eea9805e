/* --comm: of all that the events see, only programs of one name and their children are kept. */
#ifndef DEVICE_FEATURES_COMM_COMM_H
#define DEVICE_FEATURES_COMM_COMM_H

#include "device/recorder/recorder.h"

/*
 * The whole system, where that is allowed. Elsewhere it is the recorder itself, which never ends,
 * and programs are attached to as they are found.
 */
void comm_choose_target(struct recorder *recorder);

/* True of every process when there is no --comm. */
bool comm_follows(const struct recorder *recorder, uint32_t pid);

/* Puts the threads and mappings of a process that need not be followed. */
void comm_describe_outsider(struct recorder *recorder, int pid);

#endif
