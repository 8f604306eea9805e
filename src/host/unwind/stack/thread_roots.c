#include "host/unwind/stack/thread_roots.h"

#include "base/text.h"

static const struct {
	const char *name;
	enum function_role role;
	bool only_after_call;
} known_functions[] = {
	{ "main", ROLE_START_UP, false },
	{ "__libc_start_call_main", ROLE_START_UP, false },
	{ "__libc_start_main", ROLE_START_UP, false },
	{ "libc_start_main_stage2", ROLE_START_UP, false },
	{ "start_thread", ROLE_START_UP, false },
	/* This is a root in glibc, but programs also give the name to their threads' functions. */
	{ "thread_start", ROLE_START_UP, false },
	{ "_start", ROLE_THREAD_ROOT, false },
	{ "_dlstart", ROLE_THREAD_ROOT, false },
	{ "_dl_start_user", ROLE_THREAD_ROOT, false },
	{ "__start_context", ROLE_THREAD_ROOT, false },
	/* Only the new thread makes a call from these. */
	{ "clone", ROLE_THREAD_ROOT, true },
	{ "__clone", ROLE_THREAD_ROOT, true },
	{ "clone3", ROLE_THREAD_ROOT, true },
	{ "__clone3", ROLE_THREAD_ROOT, true },
	{ "runtime.clone", ROLE_THREAD_ROOT, true },
	/* Go: the roots of a goroutine, of the main thread, of other threads, of the scheduler. */
	{ "runtime.goexit", ROLE_THREAD_ROOT, false },
	{ "runtime.rt0_go", ROLE_THREAD_ROOT, false },
	{ "runtime.mstart", ROLE_THREAD_ROOT, false },
	{ "runtime.mcall", ROLE_THREAD_ROOT, true },
	/* These go over to the thread's own stack, and leave the goroutine's stack on the heap. */
	{ "runtime.systemstack", ROLE_STACK_SWITCH, true },
	{ "runtime.morestack", ROLE_STACK_SWITCH, true },
	{ "runtime.asmcgocall", ROLE_STACK_SWITCH, true },
	{ "runtime.nanotime1", ROLE_STACK_SWITCH, false },
	{ "runtime.walltime", ROLE_STACK_SWITCH, false },
	{ "time.now", ROLE_STACK_SWITCH, false },
	{ "gogo", ROLE_STACK_SWITCH, false },
};

enum function_role function_role_of(const char *name, bool after_call)
{
	for (size_t i = 0; i < COUNT_OF(known_functions); i++) {
		const char *known = known_functions[i].name;
		const char *rest = name[0] == known[0] ? text_after(name, known) : NULL;

		/* Go's linker appends ".abi0" to the names of functions in assembly language. */
		if (rest && (!*rest || text_equal(rest, ".abi0")) &&
		    (after_call || !known_functions[i].only_after_call))
			return known_functions[i].role;
	}
	return ROLE_ORDINARY;
}

bool function_completes_chain(const char *name)
{
	enum function_role role = function_role_of(name, true);

	return role == ROLE_THREAD_ROOT || role == ROLE_START_UP;
}
