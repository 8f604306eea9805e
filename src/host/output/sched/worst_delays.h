/* Chooses the few delays, and waits for locks, that are worth a story. */
#ifndef HOST_OUTPUT_SCHED_WORST_DELAYS_H
#define HOST_OUTPUT_SCHED_WORST_DELAYS_H

#include "base/heap.h"
#include "host/resolve/model/delay.h"

/* A copy that lasts. */
struct kept_delay {
	struct resolved item;
	struct delay delay;
	struct explanation explanation;
	const char *comm;   /* the thread's at the time */
	uint64_t real_time; /* of its start; 0 if that is not known */
	uint64_t score;
	bool is_trigger; /* the snapshot was saved for it */
};

/* Start with `limit`, and zeros. */
struct worst_delays {
	size_t limit;
	VECTOR(struct kept_delay *) kept; /* the highest score first */
};

/* Takes a RESOLVED_DELAY, or a RESOLVED_LOCK that has a `delay`. Returns its copy, if it is kept.
 */
struct kept_delay *worst_delays_offer(struct worst_delays *worst, const struct resolved *item);

/* Leaves those to be told, in the order of time; but that of the trigger comes first. */
void worst_delays_choose(struct worst_delays *worst);
void worst_delays_free(struct worst_delays *worst);

static inline uint64_t kept_delay_start(const struct kept_delay *kept)
{
	return kept->item.time - kept->item.duration;
}

#endif
