/* The private state of a module and of a set of them. Only the files of this folder include it. */
#ifndef HOST_MODULE_MODULE_FILES_H
#define HOST_MODULE_MODULE_FILES_H

#include "base/string_pool.h"
#include "host/module/bounds/function_shapes.h"
#include "host/module/code/kind_marks.h"
#include "host/module/dwarf/place_table.h"
#include "host/module/module_set.h"
#include "host/module/names/symbol_table.h"

struct module_set {
	struct finder *finder;
	const struct notifier *notifier;
	struct string_pool strings;
	struct map by_identity;
	VECTOR(struct module *) modules;
};

/* Each `_sought` flag says that what it names was looked for, whether or not it was there. */
struct module_files {
	struct module_set *set;
	struct module_identity identity;

	struct elf_image *image; /* a file of the host's */
	struct elf_image *debug; /* a separate file */
	struct elf_image *mini;	 /* from .gnu_debugdata */
	struct debug_info *debug_info;
	bool image_sought;
	bool debug_sought;
	bool mini_sought;
	bool debug_info_sought;

	/* These come from the recording, and serve where the host's files do not. */
	struct elf_image *carried;
	struct elf_image *carried_debug;
	struct place_table carried_places;

	/* What a bundle will have to carry of this module. */
	VECTOR(uint64_t) source_addresses; /* that DWARF was asked about */
	bool code_wanted;

	struct symbol_table functions;
	struct symbol_table stubs;
	struct symbol_table variables;
	bool functions_sought;
	bool stubs_sought;
	bool variables_sought;

	struct kind_marks kind_marks;
	bool kind_marks_sought;

	struct map twin_names; /* by a symbol's address, what source_twin_name() gave */
	struct function_bounds *bounds;
	struct function_shapes *shapes;
	uint64_t build_key;

	uint64_t reference_address;
	bool reference_sought;
};

/* Its table of functions, loaded. */
const struct symbol_table *module_functions(struct module *module);

/* Where the kernel's reference symbol was linked. */
bool module_kernel_reference(struct module *module, uint64_t *address);

void module_destroy(struct module *module);

#endif
