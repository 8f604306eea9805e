/* From the options to the attributes of every event. */
#ifndef DEVICE_RECORDER_CONFIGURE_H
#define DEVICE_RECORDER_CONFIGURE_H

#include "device/recorder/recorder.h"

/* Parses the events, chooses the features, and adds the tracking event last. */
int configure_events(struct recorder *recorder, struct error *err);

/* Turns names with commas into perf's mask. "" stands for every register. */
int configure_register_mask(const struct arch *arch, const char *names, uint64_t *mask,
			    struct error *err);

#endif
