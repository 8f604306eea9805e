/* The functions at which the stacks of threads begin, known by their names. */
#ifndef HOST_UNWIND_STACK_THREAD_ROOTS_H
#define HOST_UNWIND_STACK_THREAD_ROOTS_H

#include "base/common.h"

enum function_role {
	ROLE_ORDINARY,
	ROLE_THREAD_ROOT, /* it has no caller */
	/*
	 * Only the C library's start-up code calls it. That code keeps no frame pointer, so a
	 * chain of frame pointers may end here, while unwinding tables lead on to the root.
	 */
	ROLE_START_UP,
	ROLE_STACK_SWITCH, /* its callers are on another stack, to which no dump reaches */
};

/*
 * `after_call` says that the frame is one that has called another. Some functions have their role
 * only then: clone() is an ordinary function in the parent, and makes calls only in the child.
 */
enum function_role function_role_of(const char *name, bool after_call);

/* Whether a chain of frame pointers or of branch records that ends in `name` is complete. */
bool function_completes_chain(const char *name);

#endif
