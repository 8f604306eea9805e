/*
 * Follows forks, programs and mappings from before the real init starts until the recorder does.
 * It takes two system calls for each CPU, so init need not wait for the recorder.
 */
#ifndef DEVICE_MODES_BOOT_EARLY_TASKS_H
#define DEVICE_MODES_BOOT_EARLY_TASKS_H

#include "device/recorder/drain.h"

#define MAX_EARLY_CPUS 256 /* what later ones run is found in /proc, if it lasts */

struct early_tasks {
	struct ring rings[MAX_EARLY_CPUS];
	size_t count;
};

/* Start with zeros. A CPU that refuses is left out: the recorder will tell why. */
void early_tasks_open(struct early_tasks *early);

/* Puts what happened before `time` as records of the tracking event, and closes the rings. */
void early_tasks_hand_over(struct early_tasks *early, struct drain *drain, uint64_t time);

#endif
