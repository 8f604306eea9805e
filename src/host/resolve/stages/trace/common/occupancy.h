/*
 * Which thread ran on one CPU at what time. A decoder asks about rising times, so the changes
 * before the last time asked about are dropped.
 */
#ifndef HOST_RESOLVE_STAGES_TRACE_COMMON_OCCUPANCY_H
#define HOST_RESOLVE_STAGES_TRACE_COMMON_OCCUPANCY_H

#include "host/resolve/model/resolved.h"

struct occupant {
	uint64_t time;
	const struct thread *thread; /* NULL when one left and the next is not known */
};

/* All zeros is a CPU of which nothing is known. */
struct occupancy {
	VECTOR(struct occupant) changes;
	size_t passed;
	const struct thread *last; /* the last thread to run, up to the latest time asked about */
	bool running;		   /* `last` has not left */
};

void occupancy_add(struct occupancy *occupancy, uint64_t time, const struct thread *thread);

/* The thread that ran at `time`, or else the last before it, or NULL. */
const struct thread *occupancy_at(struct occupancy *occupancy, uint64_t time);

/*
 * The thread that ran at `time`, or else the next after it, or NULL. Use this where a trace begins,
 * since the kernel starts the trace unit before it reports the switch.
 */
const struct thread *occupancy_from(struct occupancy *occupancy, uint64_t time);

/* Whether the CPU has no known thread after the last change that was added. */
bool occupancy_ends_vacant(const struct occupancy *occupancy);

#endif
