/*
 * Of a sleeping thread, /proc gives only the stack pointer and the program counter. This finds what
 * a rule needs beyond those: the frame pointer, and a return address that is in the link register.
 */
#ifndef HOST_UNWIND_WALK_FEW_REGISTERS_H
#define HOST_UNWIND_WALK_FEW_REGISTERS_H

#include "host/unwind/walk/step.h"

/* For a frame whose rule has failed for want of a register. The caller is marked as guessed. */
bool few_registers_step(const struct stack_walk *walk, const struct position *from,
			struct position *to);

#endif
