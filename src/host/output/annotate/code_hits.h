/* The samples of one event, summed by the instruction that they fell on or were called from. */
#ifndef HOST_OUTPUT_ANNOTATE_CODE_HITS_H
#define HOST_OUTPUT_ANNOTATE_CODE_HITS_H

#include "host/resolve/model/resolved.h"

struct hit_sum {
	uint64_t samples;
	uint64_t weight; /* the sum of their periods */
};

static inline void hit_sum_add(struct hit_sum *sum, struct hit_sum more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

/*
 * Each inlined function at an address has a frame, and so a hit, of its own. A sample counts once
 * for each function on its stack: at the innermost frame that the function has there.
 */
struct code_hit {
	const struct frame *frame; /* NULL for an id that no sample had */
	struct hit_sum own;	   /* taken at this address */
	struct hit_sum called;	   /* taken in what is called from here */
};

/* All zeros is the start. */
struct code_hits {
	VECTOR(struct code_hit) by_frame;
	VECTOR(uint64_t) last_samples; /* by function id: the number of the last that counted */
	struct hit_sum all;
};

/* Takes a RESOLVED_SAMPLE from a resolver with LISTING_NEEDS. */
void code_hits_add(struct code_hits *hits, const struct resolved *sample);
void code_hits_free(struct code_hits *hits);

#endif
