/*
 * Finds where a thread's stack ends, so that a read takes nothing beyond it. Reading other memory
 * would be wasted, and could bring in pages of a file.
 */
#ifndef DEVICE_FEATURES_DEEP_STACKS_STACK_TOP_H
#define DEVICE_FEATURES_DEEP_STACKS_STACK_TOP_H

#include "format/sample.h"

/* A stack that is deeper than this is not read. */
#define DEEPEST_STACK ((uintptr_t)MIB)

/* The memory around a stack pointer. */
struct stack_area {
	uintptr_t start;
	uintptr_t end;
	bool is_stack; /* and `end` is its top; false for the heap, where coroutines may run */
	uintptr_t frames_end; /* at most `end`; above it are only arguments and the environment */
};

/*
 * `sp` is the sample's stack pointer. Returns false if nothing shows the area, as when the thread
 * has exited. The area is then all memory, and no stack.
 */
bool stack_area_find(const struct sample *sample, uintptr_t sp, struct stack_area *area);

#endif
