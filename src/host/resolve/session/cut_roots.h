/* The frames that cut stacks hang under, one for each reason. */
#ifndef HOST_RESOLVE_SESSION_CUT_ROOTS_H
#define HOST_RESOLVE_SESSION_CUT_ROOTS_H

#include "host/resolve/naming/frame_store.h"

/* All zeros is the start. */
struct cut_roots {
	const struct frame *by_reason[STACK_END_COUNT]; /* NULL until a stack needs one */
	VECTOR(const struct frame *) frames;
};

/* False for a recording without stacks, and where the kernel's frames are all that there is. */
bool stack_is_cut(const struct stack *stack);

/* A copy of a cut stack, with the root for its reason. It lasts until the next call. */
struct stack cut_roots_add(struct cut_roots *roots, struct frame_store *store,
			   const struct stack *stack);

void cut_roots_free(struct cut_roots *roots);

#endif
