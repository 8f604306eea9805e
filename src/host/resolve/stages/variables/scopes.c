#include "host/resolve/stages/variables/scopes.h"

#include <dwarf.h>

#include "base/text.h"

#define MAX_NESTING 64

static void add_variables(Dwarf_Die *scope, uint64_t address, unsigned nesting,
			  struct die_list *variables)
{
	Dwarf_Die die;

	for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if ((dwarf_tag(&die) == DW_TAG_formal_parameter ||
		     dwarf_tag(&die) == DW_TAG_variable) &&
		    dwarf_diename(&die) && !dwarf_hasattr(&die, DW_AT_declaration))
			*VECTOR_ADD(&variables->dies) = die;
	}
	for (int end = dwarf_child(scope, &die); !end && nesting < MAX_NESTING;
	     end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_lexical_block && dwarf_haspc(&die, address) > 0)
			add_variables(&die, address, nesting + 1, variables);
	}
}

void scope_add_variables(Dwarf_Die *function, uint64_t address, struct die_list *variables)
{
	add_variables(function, address, 0, variables);
}

struct scope_walk {
	bool in_functions;
	entry_visitor *visit;
	void *context;
	char prefix[512];
};

static bool visit_children(struct scope_walk *visit, Dwarf_Die *parent, unsigned nesting)
{
	size_t length = strlen(visit->prefix);
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		bool qualifies = tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
				 tag == DW_TAG_structure_type;

		if (!visit->visit(visit->context, &die, visit->prefix))
			return false;
		if (nesting == MAX_NESTING || !(qualifies || visit->in_functions))
			continue;
		if (qualifies && dwarf_diename(&die))
			text_format(visit->prefix + length, sizeof(visit->prefix) - length,
				    "%s::", dwarf_diename(&die));
		if (!visit_children(visit, &die, nesting + 1))
			return false;
		visit->prefix[length] = '\0';
	}
	return true;
}

bool scope_visit(Dwarf_Die *parent, bool in_functions, entry_visitor *visit, void *context)
{
	return visit_children(&(struct scope_walk){ in_functions, visit, context, "" }, parent, 0);
}

void scope_visit_all(struct debug_info *info, bool in_functions, entry_visitor *visit,
		     void *context)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit, split;
	uint8_t type;

	while (!dwarf_get_units(debug_info_dwarf(info), cu, &cu, NULL, &type, &unit, &split)) {
		if (!scope_visit(type == DW_UT_skeleton && split.addr ? &split : &unit,
				 in_functions, visit, context))
			return;
	}
}

struct scope_search {
	const char *name;
	Dwarf_Die declaration; /* what is looked for may refer to it */
	Dwarf_Die found;
};

static bool is_not_global(void *context, Dwarf_Die *die, const char *prefix)
{
	struct scope_search *search = context;
	int tag = dwarf_tag(die);
	const char *name =
		tag == DW_TAG_variable || tag == DW_TAG_member ? dwarf_diename(die) : NULL;
	const char *rest = name ? text_after(search->name, prefix) : NULL;
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (!name)
		return true;

	bool named = text_equal(rest ? rest : search->name, name);

	if (dwarf_hasattr(die, DW_AT_declaration)) {
		if (named)
			search->declaration = *die;
		return true;
	}
	if (dwarf_formref_die(dwarf_attr(die, DW_AT_specification, &attribute), &origin))
		named |= origin.addr == search->declaration.addr;
	if (named && tag == DW_TAG_variable)
		search->found = *die;
	return !search->found.addr;
}

bool scope_find_global(struct debug_info *info, Dwarf_Die *near, const char *name, Dwarf_Die *found)
{
	struct scope_search search = { .name = name };
	Dwarf_Die unit;

	if (!near->addr || !dwarf_diecu(near, &unit, NULL, NULL) ||
	    scope_visit(&unit, false, is_not_global, &search))
		scope_visit_all(info, false, is_not_global, &search);
	*found = search.found;
	return found->addr;
}

static bool is_not_definition(void *context, Dwarf_Die *die, const char *prefix)
{
	struct scope_search *search = context;
	const char *name =
		dwarf_tag(die) == dwarf_tag(&search->declaration) ? dwarf_diename(die) : NULL;

	(void)prefix;
	if (name && text_equal(name, search->name) && !dwarf_hasattr(die, DW_AT_declaration))
		search->found = *die;
	return !search->found.addr;
}

bool scope_complete_type(struct debug_info *info, Dwarf_Die *type)
{
	struct scope_search search = { dwarf_diename(type), *type, { 0 } };

	if (!dwarf_hasattr(type, DW_AT_declaration))
		return true;
	if (search.name)
		scope_visit_all(info, false, is_not_definition, &search);
	if (search.found.addr)
		*type = search.found;
	return search.found.addr;
}

bool scope_is_from_gcc(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	const char *producer = dwarf_formstring(
		dwarf_attr(dwarf_diecu(&die, &unit, NULL, NULL), DW_AT_producer, &attribute));

	return producer && text_after(producer, "GNU ");
}

bool scope_entry(Dwarf_Die *function, uint64_t *address)
{
	Dwarf_Addr base, start, end;

	/* The first range of a function is its hot part, wherever the cold one lies. */
	if (dwarf_entrypc(function, &start) && dwarf_ranges(function, 0, &base, &start, &end) <= 0)
		return false;
	*address = start;
	return true;
}
