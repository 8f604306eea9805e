/*
 * The processes that have the target's events, for a checkpoint to describe. A search of /proc
 * would take longer, and would miss a daemon whose parent has exited.
 */
#ifndef DEVICE_MODES_KEEP_OFFSPRING_H
#define DEVICE_MODES_KEEP_OFFSPRING_H

#include "device/recorder/drain.h"

#define MAX_OFFSPRING 2048 /* between two checkpoints; past it, /proc is searched too */

struct offspring {
	uint32_t pids[MAX_OFFSPRING]; /* oldest first */
	size_t count;
	bool overflowed;
};

void offspring_see(struct offspring *offspring, const struct perf_event_header *record);

/* Puts the threads and mappings of all that is being recorded, draining the rings meanwhile. */
void offspring_describe(struct offspring *offspring, struct drain *drain);

#endif
