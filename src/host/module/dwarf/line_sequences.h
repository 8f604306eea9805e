/*
 * A unit's line table, with its sequences kept apart. Where a linker has folded functions with the
 * same code into one, each still has a sequence of rows for that code. libdw sorts all rows by
 * address, after which nothing says whose a row is.
 */
#ifndef HOST_MODULE_DWARF_LINE_SEQUENCES_H
#define HOST_MODULE_DWARF_LINE_SEQUENCES_H

#include "base/cursor.h"
#include "host/module/dwarf/range_index.h"

struct line_row {
	uint64_t address;
	uint32_t file;
	uint32_t line;
};

/* All zeros is an empty one. */
struct line_sequences {
	Dwarf_Files *files;
	VECTOR(struct line_row) rows;
	VECTOR(size_t) starts;	       /* the first row of each sequence, and then the count */
	struct range_index by_address; /* to a place in `starts` */
};

/* Whether two of a unit's sequences end at one address, which is not below `lowest`. */
bool line_sequences_overlap(Dwarf_Die *unit, uint64_t lowest);

/* Reads the table at `in`, as far as it is well formed. The caller sets `files`. */
void line_sequences_read(struct line_sequences *sequences, struct cursor in);
void line_sequences_free(struct line_sequences *sequences);

/* The row for an address in the sequence that is the function's. NULL unless several cover it. */
const struct line_row *line_sequences_find(const struct line_sequences *sequences,
					   Dwarf_Die *function, uint64_t address);

/* NULL if it is unknown. */
const char *line_row_file(const struct line_sequences *sequences, const struct line_row *row);

#endif
