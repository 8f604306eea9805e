/*
 * Finds out which threads have inherited a thread's events, which the kernel does not tell. A
 * marker is one more inherited event, and it reports each thread that has it when that thread runs.
 */
#ifndef DEVICE_MODES_STAT_MARKERS_H
#define DEVICE_MODES_STAT_MARKERS_H

#include "device/kernel/events/event_open.h"

#define MAX_MARKERS (1 << 18)
#define MAX_THREAD_ID (1 << 22) /* the kernel's PID_MAX_LIMIT */

struct markers {
	unsigned ring_count;
	struct marker_ring {
		int cpu;
		int fd;
		struct perf_event_mmap_page *control;
	} rings[MAX_CPUS];
	size_t count;
	int fds[MAX_MARKERS];
};

/* These give false where the kernel has no room or no support. */
bool markers_start(struct markers *markers);
bool markers_add(struct markers *markers, int tid);

/* Sets the bit of each thread that was reported. False if reports were lost. */
bool markers_collect(struct markers *markers, uint64_t *threads);

/* Removes all but the first `count`, also from their heirs, and collects without their reports. */
bool markers_withdraw(struct markers *markers, size_t count, uint64_t *threads);

void markers_stop(struct markers *markers);

#endif
