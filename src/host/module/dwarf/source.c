#include "host/module/dwarf/source.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_ORIGINS 16

/* Moves on to the entry that this one is an instance or the definition of. */
static bool follow_origin(Dwarf_Die *die)
{
	Dwarf_Attribute origin;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &origin) &&
	    !dwarf_attr(die, DW_AT_specification, &origin))
		return false;
	/* libdw knows only GNU's form to lead into the dwz file. DWARF 5's has the same bytes. */
	if (origin.form == DW_FORM_ref_sup4)
		origin.form = DW_FORM_GNU_ref_alt;
	return dwarf_formref_die(&origin, die);
}

static const char *function_name(const Dwarf_Die *function)
{
	Dwarf_Die die = *function;
	Dwarf_Attribute attribute;
	const char *plain = NULL;
	unsigned origins = 0;

	do {
		if (dwarf_attr(&die, DW_AT_linkage_name, &attribute) ||
		    dwarf_attr(&die, DW_AT_MIPS_linkage_name, &attribute))
			return dwarf_formstring(&attribute);
		if (!plain)
			plain = dwarf_formstring(dwarf_attr(&die, DW_AT_name, &attribute));
	} while (++origins < MAX_ORIGINS && follow_origin(&die));
	return plain;
}

/* Equal paths become one pointer, by which outputs may count. */
static const char *full_path(struct string_pool *strings, struct debug_unit *unit, const char *name)
{
	Dwarf_Attribute attribute;
	char path[PATH_SIZE];

	if (!name)
		return NULL;

	const char *folder =
		name[0] == '/'
			? NULL
			: dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	const char *rest = folder ? text_after(name, folder) : NULL;

	/* libdw has put the unit's folder before some names, and it too may be relative. */
	if (!folder || !folder[0] || (rest && rest[0] == '/') ||
	    !text_format(path, sizeof(path), "%s/%s", folder, name))
		return string_pool_add(strings, name);
	return string_pool_add(strings, path);
}

static void place_by_line_table(struct string_pool *strings, struct debug_unit *unit,
				uint64_t address, struct source_place *place)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line;

	if (!row || dwarf_lineno(row, &line) != 0)
		return;
	place->file = full_path(strings, unit, dwarf_linesrc(row, NULL, NULL));
	place->line = (uint32_t)line;
}

static void place_by_call(struct string_pool *strings, struct debug_unit *unit, Dwarf_Die *inlined,
			  struct source_place *place)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
		place->line = (uint32_t)number;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		place->file = full_path(strings, unit, dwarf_filesrc(files, number, NULL, NULL));
}

size_t source_places_at(struct debug_info *info, struct string_pool *strings, uint64_t address,
			bool inlines, bool lines, struct source_place places[SOURCE_MAX_PLACES])
{
	address += debug_info_shift(info);

	struct debug_unit *unit = debug_info_unit_at(info, address);

	if (!unit)
		return 0;
	places[0] = (struct source_place){ 0 };
	if (lines)
		place_by_line_table(strings, unit, address, &places[0]);

	struct debug_function *function =
		inlines ? debug_info_function_at(info, unit, address) : NULL;
	size_t last = 0;

	if (!function)
		return 1;
	for (uint32_t at = debug_function_scope_at(function, address); at;) {
		struct scope *scope = &function->scopes.items[at];

		places[last].function = function_name(&scope->die);
		last += places[last].function && last + 1 < SOURCE_MAX_PLACES;
		places[last] = (struct source_place){ 0 };
		if (lines)
			place_by_call(strings, unit, &scope->die, &places[last]);
		at = scope->parent;
	}
	places[last].function = function_name(&function->die);
	return last + 1;
}
