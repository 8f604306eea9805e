/* The samples of one event, summed by the instruction that they fell on or were called from. */
#ifndef HOST_OUTPUT_ANNOTATE_CODE_HITS_H
#define HOST_OUTPUT_ANNOTATE_CODE_HITS_H

#include "base/map.h"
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

	/*
	 * Overloads and static functions of one name are one function, with a body each. These
	 * count a sample once for each body.
	 */
	uint32_t body; /* numbered from 1; 0 for an inlined frame, and without `counts_bodies` */
	struct hit_sum body_own;
	struct hit_sum body_called;
};

/* What is to be annotated. */
struct code_subject {
	const struct function *function;
	uint32_t body; /* or 0 for all of its code, also where it is inlined */
};

/* Where the code starts that a frame is in. 0 for the rest of a module, which has no start. */
static inline uint64_t frame_body_start(const struct frame *frame)
{
	return frame->function->label ? frame->module_address - frame->symbol_offset : 0;
}

/* All zeros is the start. */
struct code_hits {
	bool counts_bodies; /* set it before the first sample, if a subject may be a body */
	VECTOR(struct code_hit) by_frame;
	struct map bodies; /* their numbers, by function id and start */
	uint32_t body_count;
	/* The number of the last sample that counted for each. */
	VECTOR(uint64_t) last_by_function;
	VECTOR(uint64_t) last_by_body;
	struct hit_sum all;
};

/* Takes a RESOLVED_SAMPLE from a resolver with LISTING_NEEDS. */
void code_hits_add(struct code_hits *hits, const struct resolved *sample);
void code_hits_free(struct code_hits *hits);

#endif
