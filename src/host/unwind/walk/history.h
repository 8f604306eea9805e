/*
 * A thread's last stack, with the words of the dump and the registers that each step depended on.
 * Where those are the same in a new sample, so are the outer frames, and they need no unwinding.
 */
#ifndef HOST_UNWIND_WALK_HISTORY_H
#define HOST_UNWIND_WALK_HISTORY_H

#include "host/unwind/walk/step.h"

/* A frame, and the step from it to its caller. */
struct footprint {
	uint64_t sp;
	uint64_t frame_pointer;
	uint64_t return_slot;
	uint64_t return_word;
	uint64_t frame_pointer_slot; /* 0 if the step leaves that register alone */
	uint64_t frame_pointer_word;
	bool repeatable; /* this step and all steps further out depend only on the members above */
	bool needs_frame_pointer; /* this step or one further out depends on the frame pointer */
};

/* A stack while it is walked. */
struct trail {
	size_t count;
	struct unwound_frame frames[UNWIND_MAX_DEPTH];
	struct footprint footprints[UNWIND_MAX_DEPTH];
};

/* All zeros is an empty one. */
struct stack_history {
	/* The stack fills the end of both arrays, so that its outer part can stay in place. */
	struct unwound_frame *frames;
	struct footprint *footprints;
	size_t capacity;
	size_t first;
	struct process_view process;
	size_t next_match; /* during a walk: the innermost frame that may still be joined */
};

void history_free(struct stack_history *history);

/* Notes a position, and the step from it unless `to` is NULL. */
void trail_add(struct trail *trail, const struct stack_walk *walk, const struct position *from,
	       const struct position *to);

/* Appends a frame that is not from the sample's own dump. False if the trail is full. */
bool trail_add_guess(struct trail *trail, const struct unwound_frame *frame, uint64_t sp);

/* Finds how much of the last stack the new dump still holds. */
void history_begin(struct stack_history *history, const struct stack_walk *walk);

/* How many frames, from this position outward, can be taken from the last stack. */
size_t history_match(struct stack_history *history, const struct stack_walk *walk,
		     const struct position *position);

/* Puts the trail in front of `reused` outer frames, and sets the frames and count of `stack`. */
void history_commit(struct stack_history *history, const struct stack_walk *walk,
		    const struct trail *trail, size_t reused, struct unwound_stack *stack);

#endif
