/* The caller of a frame that has no code: a thread has gone through a null or wild pointer. */
#ifndef HOST_UNWIND_WALK_STRAY_H
#define HOST_UNWIND_WALK_STRAY_H

#include "host/unwind/walk/step.h"

/* Whether a fault or a signal has found the thread at an address without code. */
static inline bool is_stray(const struct position *position)
{
	return !position->site.mapping && !position->frame.after_call;
}

/*
 * Like step_to_caller(). Nothing has run since the call, so its return address is still in the link
 * register or on top of the stack. After a return to an overwritten address there is no such call,
 * and the result is STACK_BAD_FRAME.
 */
enum stack_end stray_step(const struct stack_walk *walk, const struct position *from,
			  struct position *to);

#endif
