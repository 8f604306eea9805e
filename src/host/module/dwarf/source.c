#include "host/module/dwarf/source.h"

#include <dwarf.h>

#include "base/file.h"
#include "base/text.h"
#include "host/module/dwarf/entry_names.h"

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

/* libdw mixes the rows of twins, so those of one function are taken from its own sequence. */
static bool place_by_sequence(struct debug_info *info, struct string_pool *strings,
			      struct debug_unit *unit, uint64_t address, struct source_place *place)
{
	const struct line_sequences *sequences = debug_info_overlapping_lines(info, unit);
	struct debug_function *function =
		sequences ? debug_info_function_at(info, unit, address) : NULL;
	const struct line_row *row =
		function ? line_sequences_find(sequences, &function->die, address) : NULL;

	if (!row)
		return false;
	place->file = full_path(strings, unit, line_row_file(sequences, row));
	place->line = row->line;
	return true;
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
	address = debug_info_address(info, address);

	struct debug_unit *unit = debug_info_unit_at(info, address);

	if (!unit)
		return 0;
	places[0] = (struct source_place){ 0 };
	if (lines && !place_by_sequence(info, strings, unit, address, &places[0]))
		place_by_line_table(strings, unit, address, &places[0]);

	struct debug_function *function =
		inlines ? debug_info_function_at(info, unit, address) : NULL;
	size_t last = 0;

	if (!function)
		return 1;
	for (uint32_t at = debug_function_scope_at(function, address); at;) {
		struct scope *scope = &function->scopes.items[at];

		places[last].function = entry_name(&scope->die);
		last += places[last].function && last + 1 < SOURCE_MAX_PLACES;
		places[last] = (struct source_place){ 0 };
		if (lines)
			place_by_call(strings, unit, &scope->die, &places[last]);
		at = scope->parent;
	}
	places[last].function = entry_name(&function->die);
	return last + 1;
}

/* The names that a function's entry may be for. */
struct claims {
	const char *best;
	enum name_match match;
	bool is_tied;
};

static void weigh_claim(struct claims *claims, const Dwarf_Die *function, const char *symbol)
{
	enum name_match match = entry_match(function, symbol);

	if (match > claims->match)
		*claims = (struct claims){ symbol, match, false };
	else if (match == MATCH_PART && claims->match == MATCH_PART)
		claims->is_tied |= !symbols_are_variants(symbol, claims->best);
}

/* C has aliases for one function, and DWARF has no entries for those. C++ and Rust have next to
 * none. */
static bool is_of_twin(struct debug_info *info, const Dwarf_Die *function, uint64_t address,
		       const char *symbol)
{
	return entry_match(function, symbol) != MATCH_WHOLE &&
	       (symbol_is_mangled(symbol) || debug_info_defines(info, address, symbol));
}

const char *source_twin_name(struct debug_info *info, const struct symbol_table *symbols,
			     const struct symbol *symbol, uint64_t address)
{
	size_t count;
	const struct symbol *aliases = symbol_table_aliases(symbols, symbol, &count);
	bool has_others = false;

	address = debug_info_address(info, address);
	for (size_t i = 0; i < count && !has_others; i++)
		has_others = !symbols_are_variants(aliases[i].name, symbol->name);

	/* With one symbol, twins are in one unit, whose lines have already led to its functions. */
	struct debug_unit *unit = debug_info_unit_at(info, address);
	struct debug_function *found = unit && (has_others || unit->depth)
					       ? debug_info_function_at(info, unit, address)
					       : NULL;

	if (!found || !(has_others || found->has_twin))
		return symbol->name;

	const struct debug_function function = *found;
	const char *plain = entry_name(&function.die);
	struct claims claims = { 0 };

	weigh_claim(&claims, &function.die, symbol->name);
	if (claims.match == MATCH_WHOLE || !plain)
		return symbol->name;

	bool is_folded =
		function.has_twin || is_of_twin(info, &function.die, address, symbol->name);

	for (size_t i = 0; i < count; i++) {
		weigh_claim(&claims, &function.die, aliases[i].name);
		is_folded = is_folded || is_of_twin(info, &function.die, address, aliases[i].name);
	}
	if (!is_folded)
		return symbol->name;
	/* DWARF's name lacks its scopes, but is never another function's. */
	return claims.match == MATCH_WHOLE ||
			       (claims.match && !claims.is_tied && !function.is_in_doubt)
		       ? claims.best
		       : plain;
}
