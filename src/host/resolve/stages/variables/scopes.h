/* Finds variables, types and functions among DWARF's entries. Addresses are DWARF's own. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_SCOPES_H
#define HOST_RESOLVE_STAGES_VARIABLES_SCOPES_H

#include "host/module/module_dwarf.h"

/* All zeros is an empty one; free(list.dies.items) releases it. */
struct die_list {
	VECTOR(Dwarf_Die) dies;
};

/* Adds a function's parameters and the variables of its blocks that hold `address`, outer first. */
void scope_add_variables(Dwarf_Die *function, uint64_t address, struct die_list *variables);

/* Gives false to end the search. `prefix` is "" or the namespaces and classes, as in "a::b::". */
typedef bool entry_visitor(void *context, Dwarf_Die *die, const char *prefix);

/* Visits the entries under `parent`; what is inside functions only with `in_functions`. */
bool scope_visit(Dwarf_Die *parent, bool in_functions, entry_visitor *visit, void *context);
void scope_visit_all(struct debug_info *info, bool in_functions, entry_visitor *visit,
		     void *context);

/* A variable outside functions. One in the unit of `near`, which may be all zeros, comes first. */
bool scope_find_global(struct debug_info *info, Dwarf_Die *near, const char *name,
		       Dwarf_Die *found);

/* Replaces the declaration of a struct or class with its definition, if a unit has one. */
bool scope_complete_type(struct debug_info *info, Dwarf_Die *type);

bool scope_is_from_gcc(Dwarf_Die die);

/* Where a function or an inlined instance is entered. */
bool scope_entry(Dwarf_Die *function, uint64_t *address);

#endif
