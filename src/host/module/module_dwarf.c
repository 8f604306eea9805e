#include "host/module/module_dwarf.h"

#include "host/module/module_files.h"

static struct debug_info *open_debug_info(struct module *module, enum dwarf_use use)
{
	struct elf_image *image = module_debug_image(module);
	struct module_set *set = module->files->set;

	if (!image || !elf_image_has_section(image, ".debug_info"))
		return NULL;

	struct debug_info *info =
		debug_info_open(image, module_image(module), module_functions(module), set->finder,
				module_debug_shift(module), use);

	if (!info)
		notify(set->notifier,
		       "cannot read the debug information of %s: %s\n"
		       "its frames will have no lines",
		       elf_image_path(image), dwarf_errmsg(-1));
	return info;
}

/* The sections that `use` does not need stay compressed. */
static struct debug_info *debug_info_for(struct module *module, enum dwarf_use use)
{
	struct module_files *files = module->files;

	if (!files->debug_info_sought) {
		files->debug_info_sought = true;
		files->debug_info = open_debug_info(module, use);
	}
	if (files->debug_info)
		debug_info_prepare(files->debug_info, use);
	return files->debug_info;
}

struct debug_info *module_debug_info(struct module *module)
{
	return debug_info_for(module, DWARF_FOR_ALL);
}

static size_t carried_source_at(struct module *module, uint64_t address, bool inlines, bool lines,
				struct source_place *places)
{
	size_t count = place_table_find(&module->files->carried_places, address, places);

	if (count && !inlines) {
		places[0].is_twin = places[count - 1].is_twin;
		places[0].function = places[0].is_twin ? places[count - 1].function : NULL;
	}
	for (size_t i = 0; i < count; i++) {
		const char *file = lines ? places[i].file : NULL;

		places[i].file = file ? string_pool_add(&module->files->set->strings, file) : NULL;
		places[i].line = lines ? places[i].line : 0;
	}
	return inlines ? count : min_u64(count, 1);
}

static const char *twin_name(struct module *module, struct debug_info *info,
			     const struct symbol *symbol, uint64_t address)
{
	struct module_files *files = module->files;
	union map_value *known = map_slot(&files->twin_names, symbol->address, 0);

	if (!known->pointer)
		known->pointer = (void *)(uintptr_t)source_twin_name(info, &files->functions,
								     symbol, address);
	return known->pointer;
}

size_t module_source_peek(struct module *module, uint64_t address, bool inlines, bool lines,
			  struct source_place places[SOURCE_MAX_PLACES])
{
	struct module_files *files = module->files;
	struct debug_info *info =
		debug_info_for(module, lines ? DWARF_FOR_LINES : DWARF_FOR_FUNCTIONS);

	if (!info)
		return carried_source_at(module, address, inlines, lines, places);

	size_t count =
		source_places_at(info, &files->set->strings, address, inlines, lines, places);
	const struct symbol *symbol = count ? module_symbol_at(module, address) : NULL;
	const char *twin = symbol ? twin_name(module, info, symbol, address) : NULL;

	if (symbol && twin != symbol->name) {
		places[count - 1].function = twin;
		places[count - 1].is_twin = true;
	}
	return count;
}

size_t module_source_at(struct module *module, uint64_t address, bool inlines, bool lines,
			struct source_place places[SOURCE_MAX_PLACES])
{
	size_t count = module_source_peek(module, address, inlines, lines, places);

	if (module->files->debug_info)
		*VECTOR_ADD(&module->files->source_addresses) = address;
	return count;
}
