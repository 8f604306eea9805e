#include "device/features/probes/code/company.h"

#include <elf.h>

#include "base/text.h"
#include "device/kernel/names.h"

#define C_LIBRARIES "libc.so* libc-[0-9]* libc.musl* ld-musl* libuClibc*"
#define C_RUNTIME C_LIBRARIES " ld-* ld.so* libm.so* libpthread.so* librt.so* libdl.so* libutil.so*"
#define CXX_RUNTIME "libstdc++.so* libgcc_s.so*"
#define CXX_RUNTIME_NAMES "_Z* __cxa_* __gxx_* _Unwind_* __dynamic_cast __once_proxy"

/* The C library's functions that call back into the program. */
#define CALLING_BACK                                                                               \
	"*sort* *search* *find t[dw]* *ftw* fts* *once* *scandir* *glob* *exit dl* _dl* *_main "   \
	"*argp_* *obstack* *fork *context *cancel* backtrace* 0x*"

/* What a binary's names have if it throws, catches or switches stacks. */
#define THROWING                                                                                   \
	"__cxa_throw|__gxx_personality|rust_eh_personality|swapcontext|makecontext|fcontext|"
#define UNWINDING_IMPORTS ".gcc_except_table|_Unwind_|backtrace|"
/* With these, any wait may unwind the stack, and any stream may call back. */
#define SURPRISES "pthread_cancel|fopencookie|register_printf|"

bool name_is_among(const char *patterns, const char *name)
{
	struct name_reader reader = { .next = patterns };

	while (names_next(&reader)) {
		if (name_matches(reader.spelling, name))
			return true;
	}
	return false;
}

bool company_keeps_stale_calls(const struct code_image *image)
{
	return image->binary->arch->uretprobes_go_stale;
}

bool company_is_c_library(const struct code_image *image)
{
	return name_is_among(C_LIBRARIES, text_base_name(image->binary->path));
}

static bool is_program(const struct code_image *image)
{
	return !company_is_c_library(image) &&
	       (image->binary->elf.type == ET_EXEC || image_mentions(image, ".interp|"));
}

/* A static C program has the unwinder too, so where there are symbols, they decide. */
static bool may_unwind(const struct code_image *image)
{
	bool has_own_symbols = !image_needed(image, 0) && image_mentions(image, ".symtab|");

	return !image->binary->elf.section_count || image->is_go ||
	       image_mentions(image, THROWING) ||
	       (!has_own_symbols &&
		(image_mentions(image, UNWINDING_IMPORTS) ||
		 (company_keeps_stale_calls(image) && image_mentions(image, "longjmp|"))));
}

/* Whether each library that it needs is among these, or is `other`. */
static bool needs_only(const struct code_image *image, const char *libraries, const char *other)
{
	const char *library;

	for (unsigned i = 0; (library = image_needed(image, i)); i++) {
		if (!name_is_among(libraries, library) && !name_is_among(other, library))
			return false;
	}
	return true;
}

bool company_imports_from_c_library(const struct hijack_scene *scene,
				    const struct code_import *import)
{
	return import->is_glibcs ||
	       (!import->own && image_needed(scene->image, 0) &&
		needs_only(scene->image, C_RUNTIME, CXX_RUNTIME) &&
		!name_is_among(CXX_RUNTIME_NAMES, import->name) && is_program(scene->image));
}

static bool has_surprises(const struct code_image *image)
{
	return image && !company_is_c_library(image) && image_mentions(image, SURPRISES) &&
	       may_unwind(image);
}

bool company_c_function_is_contained(const struct hijack_scene *scene, const char *name)
{
	return !name_is_among(CALLING_BACK, name) && !has_surprises(scene->image) &&
	       !has_surprises(scene->program);
}

/* Hand-written coroutines have no name to go by. */
static bool has_stack_switch(const struct code_image *image)
{
	struct branch_sweep sweep;
	struct code_body body = { 0 };
	bool found = false;

	for (sweep_start(&sweep, image, image->text, SWEEP_ALL);
	     !found && sweep_next(&sweep, image);) {
		if (!sweep.step.loads_stack || sweep.step.unlikely ||
		    (body.bounded && range_holds(body.range, sweep.step.address)))
			continue;
		body_find(image, sweep.step.address, &body);
		/* Where there is Thumb code, only a symbol tells which kind this is. */
		if (!body.bounded && !(image->binary->arch->code_address_mask & 1))
			continue;
		body_read(image, &body, body.range.start);
		/* The sweep takes data and Thumb code for instructions; the body does not. */
		FOR_EACH_STEP(step, &body)
			found |= body_switches_stacks(image, &body, step);
		free(body.steps.items);
	}
	return found;
}

/* `library` is a pattern for one more that it may need. What dlopen() brings cannot be known. */
static bool is_plain_c(const struct code_image *image, const char *library)
{
	return !may_unwind(image) && needs_only(image, C_RUNTIME, library) &&
	       !(image_needed(image, 0) && image_mentions(image, "dlopen|dlmopen|dlsym|dlvsym|")) &&
	       !has_stack_switch(image);
}

bool company_starts_programs(const struct code_image *program)
{
	bool has_names = image_needed(program, 0) || image_mentions(program, ".symtab|");

	return !has_names || image_mentions(program, "execv|execl|posix_spawn|system|popen|");
}

bool company_is_harmless(const struct hijack_scene *scene)
{
	const struct code_image *image = scene->image, *program = scene->program;
	const char *file = text_base_name(image->binary->path);
	char library[NAME_SPELLING_SIZE];

	if (is_program(image) || (program && program->binary->inode == image->binary->inode))
		return is_plain_c(image, "");
	/* A shell, say, tells nothing of the programs that it starts. */
	text_format(library, sizeof(library), "%.*s[.-]*", (int)strcspn(file, ".-"), file);
	return program && !company_starts_programs(program) &&
	       (company_is_c_library(image) ||
		(!needs_only(program, C_RUNTIME, "") && is_plain_c(image, ""))) &&
	       is_plain_c(program, library);
}
