/* Steps out of code that the kernel puts in every process, and of which the host has no copy. */
#ifndef HOST_UNWIND_WALK_KERNEL_PAGES_H
#define HOST_UNWIND_WALK_KERNEL_PAGES_H

#include "host/unwind/walk/step.h"

/* False unless the frame is in one of the target's kernel routines, and that leads to a caller. */
bool kernel_pages_step(const struct stack_walk *walk, const struct position *from,
		       struct position *to);

#endif
