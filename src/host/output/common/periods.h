/* Weighing samples by their periods, in outputs whose unit is not the period. */
#ifndef HOST_OUTPUT_COMMON_PERIODS_H
#define HOST_OUTPUT_COMMON_PERIODS_H

#include "base/common.h"

/* The periods of some samples. All zeros is the start. */
struct periods {
	uint64_t count;
	uint64_t sum;
	uint64_t last;
	bool differ;
};

static inline void periods_add(struct periods *periods, uint64_t period)
{
	periods->differ |= periods->count && period != periods->last;
	periods->count++;
	periods->sum += period;
	periods->last = period;
}

/* The part of `amount` that `part` is of `whole`, to the nearest integer. */
static inline uint64_t amount_in_proportion(uint64_t amount, uint64_t part, uint64_t whole)
{
	if (part >= whole)
		return part ? amount : 0;

	double share = (double)amount * ((double)part / (double)whole) + 0.5;

	return share < (double)amount ? (uint64_t)share : amount;
}

/*
 * Shares `amount` out among parts that lie one after the other in `whole`, and gives the share of
 * the one at `start`. The shares add up to `amount`, and those of any run of neighbours are right
 * to within 1, however small each is.
 */
static inline uint64_t amount_shared_out(uint64_t amount, uint64_t start, uint64_t part,
					 uint64_t whole)
{
	return amount_in_proportion(amount, start + part, whole) -
	       amount_in_proportion(amount, start, whole);
}

#endif
