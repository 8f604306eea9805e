/* The last resorts: frame pointers, the link register, and a scan for return addresses. */
#ifndef HOST_UNWIND_WALK_GUESS_H
#define HOST_UNWIND_WALK_GUESS_H

#include "host/unwind/walk/calls.h"

/* Like step_to_caller(), for a frame without a usable rule. The caller is marked as guessed. */
enum stack_end guess_caller(const struct stack_walk *walk, const struct position *from,
			    struct position *to);

/* Tries `address` as the return address, with the caller's stack starting at `sp`. */
bool guess_return_to(const struct stack_walk *walk, const struct position *from, uint64_t address,
		     uint64_t sp, struct position *to);

#endif
