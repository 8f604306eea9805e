/*
 * BLOB_SOURCE_PLACES: what DWARF said of the addresses that one recording needs. For each there is
 * its link-time address and a count, then that many places, innermost first: a function, a file and
 * a line. Numbers are unsigned LEB128. Texts end with a NUL, and are empty when unknown.
 * A '=' before the last function says that it is to be shown in place of the symbol.
 */
#ifndef HOST_MODULE_DWARF_PLACE_TABLE_H
#define HOST_MODULE_DWARF_PLACE_TABLE_H

#include "base/heap.h"
#include "base/map.h"
#include "host/module/dwarf/source.h"

/* All zeros is an empty table. */
struct place_table {
	VECTOR(uint8_t) bytes;
	struct map offsets; /* by address, to where its count is */
};

void place_table_add(struct place_table *table, uint64_t address, const struct source_place *places,
		     size_t count);

/* Fills an empty table with a copy of a blob, as far as that is well formed. */
void place_table_load(struct place_table *table, struct bytes blob);

/* Of a loaded table. The texts lead into it. */
size_t place_table_find(const struct place_table *table, uint64_t address,
			struct source_place places[SOURCE_MAX_PLACES]);

void place_table_free(struct place_table *table);

#endif
