#include "host/resolve/stages/variables/places.h"

#include <dwarf.h>

#include "base/text.h"
#include "host/resolve/naming/demangle.h"

struct function_search {
	struct module *module;
	const char *name;
	struct string_pool strings;
	struct place_list *list;
};

static bool has_name(struct function_search *search, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *plain = dwarf_diename(die);
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	if (!plain)
		return false;
	if (text_equal(plain, search->name) || (mangled && text_equal(mangled, search->name)))
		return true;
	return mangled && text_ends_with(search->name, plain) &&
	       text_equal(display_name(&search->strings, mangled, true), search->name);
}

static bool add_if_named(void *context, Dwarf_Die *die, const char *prefix)
{
	struct function_search *search = context;
	struct debug_info *info = module_debug_info(search->module);
	struct code_place place = { *die, .inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine };

	(void)prefix;
	if ((!place.inlined && dwarf_tag(die) != DW_TAG_subprogram) ||
	    !scope_entry(die, &place.address) || !has_name(search, die) ||
	    !debug_info_unit_at(info, place.address))
		return true;

	const struct symbol *symbol =
		module_symbol_at(search->module, debug_info_linked(info, place.address));

	/* gcc's NAME.part.0 is the rest of a call that has been counted where it began. */
	if (!place.inlined && symbol && strstr(symbol->name, ".part."))
		return true;
	for (size_t i = 0; i < search->list->places.count; i++) {
		if (search->list->places.items[i].address == place.address)
			return true;
	}
	*VECTOR_ADD(&search->list->places) = place;
	return true;
}

void places_of_function(struct module *module, const char *name, struct place_list *list)
{
	struct function_search search = { .module = module, .name = name, .list = list };

	scope_visit_all(module_debug_info(module), true, add_if_named, &search);
	string_pool_free(&search.strings);
}

/* Where gcc makes up a call, it gives the line of the function's own name. */
bool place_is_called(const struct code_place *place)
{
	Dwarf_Die instance = place->instance;
	Dwarf_Attribute attribute;
	Dwarf_Word called = 0;
	int declared = 0;

	dwarf_formudata(dwarf_attr(&instance, DW_AT_call_line, &attribute), &called);
	dwarf_decl_line(&instance, &declared);
	return called && called != (Dwarf_Word)declared;
}

/* Goes through the statements of the line table that lie in a place's function. */
struct row_reader {
	Dwarf_Die instance;
	Dwarf_Lines *rows;
	size_t count;
	size_t next;
	Dwarf_Line *row;
	Dwarf_Addr address;
	unsigned line;
	unsigned column;
	bool saw_other_rows; /* rows that are not statements */
};

static struct row_reader read_rows(struct debug_info *info, const struct code_place *place)
{
	struct debug_unit *unit = debug_info_unit_at(info, place->address);
	struct row_reader reader = { .instance = place->instance };

	if (!unit || dwarf_getsrclines(&unit->die, &reader.rows, &reader.count))
		reader.count = 0;
	return reader;
}

static bool next_row(struct row_reader *reader)
{
	while (reader->next < reader->count) {
		bool statement = false, ends = true;
		int line = 0, column = 0;

		reader->row = dwarf_onesrcline(reader->rows, reader->next++);
		dwarf_linebeginstatement(reader->row, &statement);
		dwarf_lineendsequence(reader->row, &ends);
		dwarf_lineno(reader->row, &line);
		dwarf_linecol(reader->row, &column);
		reader->line = (unsigned)line;
		reader->column = (unsigned)column;
		reader->saw_other_rows |= !statement && !ends;
		if (statement && !ends && line > 0 &&
		    !dwarf_lineaddr(reader->row, &reader->address) &&
		    dwarf_haspc(&reader->instance, reader->address) > 0)
			return true;
	}
	return false;
}

static bool is_in_file(const struct row_reader *reader, const char *file)
{
	const char *name = dwarf_linesrc(reader->row, NULL, NULL);

	return !file || (name && text_equal(text_base_name(name), text_base_name(file)));
}

/* Whether the row is the function's own, and not that of another which is inlined into it. */
static bool is_own(struct debug_info *info, const struct row_reader *reader)
{
	struct debug_unit *unit = debug_info_unit_at(info, reader->address);
	struct debug_function *function =
		unit ? debug_info_function_at(info, unit, reader->address) : NULL;

	return function &&
	       function->scopes.items[debug_function_scope_at(function, reader->address)]
			       .die.addr == reader->instance.addr;
}

void places_of_line(struct debug_info *info, struct code_place place, unsigned line,
		    struct place_list *list)
{
	const char *file = dwarf_decl_file(&place.instance);
	struct row_reader reader = read_rows(info, &place);
	uint64_t wanted = UINT64_MAX; /* the line, then the column */
	unsigned last = 0;
	int first = 0;

	dwarf_decl_line(&place.instance, &first);
	while (next_row(&reader)) {
		if (reader.line > last && is_in_file(&reader, file) && is_own(info, &reader))
			last = reader.line;
	}
	if (line < (unsigned)first || line > last)
		line += (unsigned)first;

	/*
	 * Unrolling and the like copy a statement. Only in code that gcc has optimized does each
	 * statement row start one, so that every copy can get a place.
	 */
	bool copies = reader.saw_other_rows && scope_is_from_gcc(place.instance);
	size_t before = list->places.count;

	for (reader.next = 0; next_row(&reader);) {
		uint64_t position = (uint64_t)reader.line << 32 | (copies ? reader.column : 0);

		if (reader.line < line || reader.line > last || !is_in_file(&reader, file) ||
		    position > wanted ||
		    (position == wanted && (!copies || reader.address == place.address)))
			continue;
		if (position < wanted)
			list->places.count = before;
		wanted = position;
		place.address = reader.address;
		*VECTOR_ADD(&list->places) = place;
	}
}

bool place_move_past_prologue(struct debug_info *info, struct code_place *place)
{
	for (struct row_reader reader = read_rows(info, place); next_row(&reader);) {
		if (debug_info_linked(info, reader.address) >
		    debug_info_linked(info, place->address)) {
			place->address = reader.address;
			return true;
		}
	}
	return false;
}
