/*
 * Finds the addresses in the code for a function's name, or for a line in it. The addresses are
 * DWARF's own.
 */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_PLACES_H
#define HOST_RESOLVE_STAGES_VARIABLES_PLACES_H

#include "host/resolve/stages/variables/scopes.h"

struct code_place {
	Dwarf_Die instance; /* the function, or one inlined copy of it */
	uint64_t address;
	bool inlined;
};

struct place_list {
	VECTOR(struct code_place) places;
};

/* Adds the entry of every copy of the functions with this name: plain, qualified or mangled. */
void places_of_function(struct module *module, const char *name, struct place_list *list);

/*
 * Adds where one copy of a function starts its first line with code at or after `line`. A number
 * that is not among the function's lines in its file counts from its first line, as in perf.
 */
void places_of_line(struct debug_info *info, struct code_place place, unsigned line,
		    struct place_list *list);

/* Whether an inlined copy stands for a call in the source. */
bool place_is_called(const struct code_place *place);

bool place_move_past_prologue(struct debug_info *info, struct code_place *place);

#endif
