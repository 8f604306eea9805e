/*
 * Evidence for and against a frame being the root of its stack. A table that gives no caller, a
 * name and a return address of zero are only claims: hand-written code, a wrong table or a wrong
 * guess can make them anywhere.
 */
#ifndef HOST_UNWIND_WALK_ROOTS_H
#define HOST_UNWIND_WALK_ROOTS_H

#include "host/unwind/walk/step.h"

/* Whether the stack at `sp` holds what the kernel starts a program on. */
bool roots_is_process_start(const struct dump *dump, uint64_t sp);

/* Whether the stack's memory ends so soon above `sp` that there is no room for a caller. */
bool roots_is_near_top(const struct dump *dump, uint64_t sp);

/* Whether the code shows that the frame's function never returns, as is true of a root. */
bool roots_never_returns(const struct stack_walk *walk, const struct position *position);

/* Whether the dump ends too soon to show what is above the frame. */
bool roots_is_out_of_sight(const struct stack_walk *walk, const struct position *position);

/* Whether the dump shows that the thread's stack goes on above the frame. */
bool roots_has_frames_above(const struct stack_walk *walk, const struct position *position);

/*
 * Whether the frame is in main() or in the C library's start of a thread. That code keeps no frame
 * pointer, so a chain may end there, while unwinding tables lead on to the root.
 */
bool roots_is_start_up(const struct stack_walk *walk, const struct unwound_frame *frame);

/* Whether a chain of frame pointers or of branch records has come to the start of its stack. */
bool roots_end_chain(const struct stack_walk *walk, const struct unwound_frame *frames,
		     size_t count);

#endif
