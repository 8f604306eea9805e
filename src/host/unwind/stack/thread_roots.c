#include "host/unwind/stack/thread_roots.h"

#include <elf.h>

#include "base/text.h"

static const struct {
	const char *name;
	enum function_role role;
	bool only_after_call;
} known_functions[] = {
	{ "main", ROLE_MAIN, false },
	{ "__libc_start_call_main", ROLE_PROCESS_START, false },
	{ "__libc_start_main", ROLE_PROCESS_START, false },
	{ "libc_start_main_stage2", ROLE_PROCESS_START, false },
	{ "start_thread", ROLE_THREAD_START, false },
	{ "thread_start", ROLE_THREAD_START, false },
	{ "_start", ROLE_USUAL_ROOT, false },
	{ "_dlstart", ROLE_THREAD_ROOT, false },
	{ "_dl_start_user", ROLE_THREAD_ROOT, false },
	{ "__start_context", ROLE_THREAD_ROOT, false },
	/* Only the new thread makes a call from these. */
	{ "clone", ROLE_USUAL_ROOT, true },
	{ "__clone", ROLE_USUAL_ROOT, true },
	{ "clone3", ROLE_USUAL_ROOT, true },
	{ "__clone3", ROLE_USUAL_ROOT, true },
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

bool module_is_c_library(const struct module *module)
{
	static const char *const starts[] = { "libc.so", "libc-2.", "libpthread", "ld-musl-",
					      "libuClibc" };
	const char *name = text_base_name(module->path);

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (text_after(name, starts[i]))
			return true;
	return false;
}

bool module_is_program(struct module *module)
{
	struct elf_image *image = module_layout_image(module);
	const struct elf_segment *segment;

	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++)
		if (segment->type == PT_INTERP)
			return true;
	return module_is_static_program(module);
}

bool module_is_static_program(struct module *module)
{
	struct elf_image *image = module_layout_image(module);

	return !elf_image_dynamic(image, DT_NEEDED) &&
	       (elf_image_file(image)->type == ET_EXEC ||
		elf_image_dynamic(image, DT_FLAGS_1) & DF_1_PIE);
}
