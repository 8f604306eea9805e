/* Remembers the whole stacks of a thread, so that one that is cut can be joined to them. */
#ifndef HOST_UNWIND_OUTER_STITCH_H
#define HOST_UNWIND_OUTER_STITCH_H

#include "host/unwind/walk/history.h"

/* Callers never change, so each chain is the outer part of a stack that the thread has had. */
struct seen_frame {
	struct unwound_frame frame;
	uint64_t sp;
	uint64_t path;	    /* the hash of its chain: see path_hash_add() */
	uint64_t time;	    /* when the chain was last seen, rather than stitched */
	uint32_t caller;    /* from 1, or 0 */
	uint32_t credit;    /* how many more stitches its sightings justify */
	enum stack_end end; /* of its stack */
	bool has_rival;	    /* the thread has been in the same place with other callers */
};

/* All zeros is an empty one. */
struct stitcher {
	VECTOR(struct seen_frame) frames;
	struct map latest;	     /* stack pointer and address to a number in `frames`, from 1 */
	VECTOR(uint32_t) last_stack; /* the numbers of its frames, outermost first */
};

void stitcher_free(struct stitcher *stitcher);

/*
 * Learns the stack that `history` holds, which is not cut. `source` is NULL, or the frame that it
 * was stitched to.
 */
void stitcher_learn(struct stitcher *stitcher, const struct stack_history *history,
		    enum stack_end end, uint64_t time, const struct seen_frame *source);

/* The earlier frame that stands for a cut trail's last one, or NULL. It lasts until learning. */
struct seen_frame *stitcher_find(const struct stitcher *stitcher, const struct trail *trail);

/* Whether the frame has credit left, and no place on its chain has since had other callers. */
bool stitcher_trusts(const struct stitcher *stitcher, const struct seen_frame *old);

/* Appends that frame's callers as guessed frames, and spends credit. Returns the stack's end. */
enum stack_end stitcher_extend(const struct stitcher *stitcher, struct seen_frame *old,
			       struct trail *trail);

#endif
