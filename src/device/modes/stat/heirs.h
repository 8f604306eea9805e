/*
 * Finds out which threads have inherited a thread's events, which the kernel does not tell. A tag
 * is one more inherited event, and it reports each thread that has it when that thread runs.
 */
#ifndef DEVICE_MODES_STAT_HEIRS_H
#define DEVICE_MODES_STAT_HEIRS_H

#include "device/kernel/events/ring.h"

#define MAX_TAGS (1 << 18)
#define MAX_THREAD_ID (1 << 22) /* the kernel's PID_MAX_LIMIT */

/* Megabytes of address space, of which a few pages are touched. Start with zeros. */
struct heirs {
	unsigned ring_count;
	struct ring rings[MAX_CPUS];
	size_t tag_count;
	int tags[MAX_TAGS];
	bool uncertain; /* a thread could not be tagged, or reports were lost */
	uint64_t reported[MAX_THREAD_ID / 64];
	struct record_buffer scratch;
};

/* Gives false where the kernel has no room or no support. Call heirs_stop() either way. */
bool heirs_start(struct heirs *heirs);
void heirs_stop(struct heirs *heirs);

/* Tags a thread, and so the threads that it makes from now on. */
void heirs_tag(struct heirs *heirs, int tid);

/* Removes all but the first `count` tags, also from their heirs, and forgets their reports. */
void heirs_withdraw(struct heirs *heirs, size_t count);

/* Reads the reports so far, and says whether one was of this thread. */
bool heirs_include(struct heirs *heirs, int tid);

#endif
