/* How each thread's delays are spread, in memory that does not grow with their number. */
#ifndef HOST_OUTPUT_SCHED_DELAY_SPREAD_H
#define HOST_OUTPUT_SCHED_DELAY_SPREAD_H

#include "base/heap.h"
#include "base/map.h"
#include "host/resolve/model/delay.h"

#define SPREAD_BARS 32

struct thread_spread {
	const struct thread *thread;
	int priority; /* in its last delay */
	uint64_t count;
	uint64_t sum;
	uint64_t worst;
	uint64_t bars[SPREAD_BARS];
	struct map bins; /* a finer histogram */

	/* Set by delay_spreads_finish(). They are right to 0.2%. */
	uint64_t median;
	uint64_t p99;
};

/* All zeros is empty. */
struct delay_spreads {
	struct map places; /* by the thread's id, plus one */
	VECTOR(struct thread_spread) threads;
};

void delay_spreads_add(struct delay_spreads *spreads, const struct resolved *delay);

/* Puts the thread with the worst delay first. Nothing may be added after this. */
void delay_spreads_finish(struct delay_spreads *spreads);
void delay_spreads_free(struct delay_spreads *spreads);

/* Where a bar begins: at 0, then at 1 us, and from there at twice that of the bar before. */
static inline uint64_t spread_bar_start(size_t bar)
{
	return bar ? MICROSECOND << (bar - 1) : 0;
}

#endif
