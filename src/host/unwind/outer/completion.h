/*
 * Completes a stack that its dump has cut, from what the thread's stack held at other moments. No
 * such moment is the sample's, so this weighs them, and leaves the stack cut where they disagree.
 */
#ifndef HOST_UNWIND_OUTER_COMPLETION_H
#define HOST_UNWIND_OUTER_COMPLETION_H

#include "format/sample.h"
#include "host/unwind/outer/junction.h"
#include "host/unwind/outer/stitch.h"

/* All zeros is an empty one. */
struct completer {
	bool despite_doubt;
	struct readings readings;
	struct junction junction;
	struct map
		suspicions; /* by the code at a junction: samples that are still to be left cut */
};

void completer_free(struct completer *completer);

struct cut_stack {
	const struct sample *sample;
	const struct stack_walk *walk;
	const struct position *last; /* of the trail's last frame */
	struct stitcher *stitcher;   /* the thread's */
	uint64_t last_shallow;	     /* when its stack last fitted the dump */
	struct trail *trail;
	enum stack_end end;
	const struct seen_frame *stitched_to; /* or NULL */
};

/* Appends guessed frames to the trail if it can, and then sets `end` and `stitched_to`. */
void completer_extend(struct completer *completer, struct cut_stack *cut);

#endif
