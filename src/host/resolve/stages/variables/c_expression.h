/* Turns a C expression at one place in the code into the fetch that reads it there. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_C_EXPRESSION_H
#define HOST_RESOLVE_STAGES_VARIABLES_C_EXPRESSION_H

#include "host/resolve/stages/variables/places.h"

struct c_context {
	struct module *module;		/* it has DWARF */
	const struct code_place *place; /* or NULL, for globals alone */
	/*
	 * If this is NULL, a global is written as its address. Otherwise it is written as this
	 * prefix and its symbol, or its address where the symbol is not unique.
	 */
	const char *global_prefix;
};

struct c_fetch {
	char name[32];	    /* the last member's, or else the variable's */
	char operand[4400]; /* in the syntax of --fetch */
	char type[32];
	bool is_local;	     /* the fetch is valid only at the context's place */
	bool needs_prologue; /* after a failure: it would work once the prologue has run */
};

/* `text` has variables, members, `->`, `*`, constant indexes and parentheses, then [:TYPE]. */
int c_expression_translate(const struct c_context *context, const char *text, struct c_fetch *fetch,
			   struct error *err);

#endif
