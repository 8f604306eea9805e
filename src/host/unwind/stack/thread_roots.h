/* The functions at which the stacks of threads begin, and the modules that have them. */
#ifndef HOST_UNWIND_STACK_THREAD_ROOTS_H
#define HOST_UNWIND_STACK_THREAD_ROOTS_H

#include "host/module/module.h"

enum function_role {
	ROLE_ORDINARY,
	ROLE_THREAD_ROOT,   /* it has no caller */
	ROLE_USUAL_ROOT,    /* the same in a C library, but other code may use the name */
	ROLE_PROCESS_START, /* the C library's, between the root and main() */
	ROLE_THREAD_START,  /* the same for a thread, but other code may use the name */
	ROLE_MAIN,
	ROLE_STACK_SWITCH, /* its callers are on another stack, to which no dump reaches */
};

/*
 * `after_call` says that the frame is one that has called another. Some functions have their role
 * only then: clone() is an ordinary function in the parent, and makes calls only in the child.
 */
enum function_role function_role_of(const char *name, bool after_call);

/* Whether it is a shared C library, by its name. */
bool module_is_c_library(const struct module *module);

/* For these, the host must have a file of the module. */
bool module_is_program(struct module *module);
bool module_is_static_program(struct module *module);

#endif
