/*
 * Mends the call chain that the kernel made by following frame pointers. Such a chain skips the
 * caller of each function that has no frame record at that moment: a leaf, a prologue, an epilogue,
 * a stub, or code that was built without frame pointers. The rules of the innermost frames, with a
 * few registers and a small dump, give those callers back.
 */
#ifndef HOST_UNWIND_WALK_FRAME_CHAIN_H
#define HOST_UNWIND_WALK_FRAME_CHAIN_H

#include "host/unwind/walk/step.h"

#define MOST_FRAMES_FROM_DUMP 128

struct frame_chain {
	const uint64_t *addresses; /* the kernel's: the program counter, then return addresses */
	size_t count;		   /* at least 1, and no address is 0 */
	/* At a probe on a function's entry, newer x86 kernels add the caller themselves. */
	bool may_have_caller;

	struct unwound_frame *frames; /* has room for `count` and MOST_FRAMES_FROM_DUMP more */
	size_t frame_count;
};

/*
 * Fills the chain's frames, and marks as guessed those that may follow a gap. `registers` is NULL
 * if the sample has none. Returns STACK_END_NONE where only the frames can tell why the stack ends.
 */
enum stack_end frame_chain_mend(const struct stack_walk *walk, const struct frame_state *registers,
				struct frame_chain *chain);

#endif
