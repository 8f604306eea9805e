/*
 * Where DWARF says that a variable is. With a frame's registers and dump, the answer is made of
 * numbers. Without, it is made of formulas, which a fetch can follow at run time.
 */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_LOCATION_H
#define HOST_RESOLVE_STAGES_VARIABLES_LOCATION_H

#include "host/module/dwarf/expression.h"
#include "host/module/module_dwarf.h"

#define LOCATION_MAX_PIECES 16

enum piece_kind {
	PIECE_MISSING,
	PIECE_MEMORY, /* the formula gives its address */
	PIECE_VALUE,  /* the formula gives its value */
	PIECE_BYTES,
};

struct variable_piece {
	enum piece_kind kind;
	uint64_t size; /* UINT64_MAX for all of the variable, unless that is a big-endian value */
	struct formula formula;
	struct bytes bytes;
};

struct location {
	size_t count;
	struct variable_piece pieces[LOCATION_MAX_PIECES];
};

/*
 * The piece that holds byte `*offset` of the variable, or NULL. `*offset` becomes the offset within
 * that piece.
 */
const struct variable_piece *location_piece(const struct location *location, uint64_t *offset);

/* One place in the code, and what is known there. A callback returns false if it cannot answer. */
struct viewpoint {
	const struct arch *arch;
	Dwarf_Die function; /* not an inlined one; all zeros outside any */
	uint64_t address;   /* DWARF's own */
	uint64_t shift;	    /* DWARF's addresses less those as linked */
	bool at_entry;	    /* none of the function has run */
	bool (*get_register)(const struct viewpoint *view, unsigned number, struct formula *out);
	bool (*get_cfa)(const struct viewpoint *view, struct formula *out);
	/* What a register had when the function was called. It may be NULL. */
	bool (*get_entry_value)(const struct viewpoint *view, unsigned number, struct formula *out);
	/* Turns an address as linked into one at run time. It may be NULL. */
	void (*relocate)(const struct viewpoint *view, struct formula *address);
	bool (*read)(const struct viewpoint *view, unsigned size, struct formula *address);
};

enum location_result {
	LOCATION_FOUND,
	LOCATION_OPTIMIZED_OUT,
	LOCATION_THREAD_LOCAL,
	LOCATION_OUT_OF_REACH, /* it takes a computation or a register that is not to be had */
	LOCATION_AFTER_PROLOGUE,
};

enum location_result locate_variable(const struct viewpoint *view, Dwarf_Die *variable,
				     struct location *location);

/* The value of an attribute that is an expression, such as DW_AT_call_value. */
bool evaluate_attribute(const struct viewpoint *view, Dwarf_Attribute *attribute,
			struct formula *value);

/* The register that an expression of one DW_OP_reg names, or -1. */
int expression_register(Dwarf_Attribute *attribute);

#endif
