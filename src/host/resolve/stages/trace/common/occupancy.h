/* Which thread ran on one CPU when. A decoder asks for rising times, and what it passes is dropped.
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
	const struct thread *last; /* to have run, as far as has been asked */
	bool running;		   /* `last` has not left */
};

void occupancy_add(struct occupancy *occupancy, uint64_t time, const struct thread *thread);

/* The thread that ran at `time`, or else the last before it, or NULL. */
const struct thread *occupancy_at(struct occupancy *occupancy, uint64_t time);

/*
 * The thread that ran at `time`, or else the next after it, or NULL. The kernel starts a unit
 * before it reports the switch, so this is the one for trace that begins.
 */
const struct thread *occupancy_from(struct occupancy *occupancy, uint64_t time);

/* Whether the last change that was added left the CPU to nobody known. */
bool occupancy_ends_vacant(const struct occupancy *occupancy);

#endif
