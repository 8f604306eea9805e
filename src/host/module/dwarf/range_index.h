/* Finds what covers an address, among the address ranges of DWARF entries. */
#ifndef HOST_MODULE_DWARF_RANGE_INDEX_H
#define HOST_MODULE_DWARF_RANGE_INDEX_H

#include <elfutils/libdw.h>

#include "base/heap.h"

struct indexed_range {
	uint64_t start;
	uint64_t end;
	uint64_t item; /* the caller's number */
};

/* All zeros is an empty one. */
struct range_index {
	VECTOR(struct indexed_range) ranges;
};

/*
 * Adds the entry's ranges and returns whether it has any. Linkers leave those of discarded code
 * near address 0, so ranges that start below `lowest` are left out.
 */
bool range_index_add(struct range_index *index, Dwarf_Die *die, uint64_t item, uint64_t lowest);

void range_index_sort(struct range_index *index);

/* In a sorted index whose ranges hardly overlap. NULL if none holds the address. */
const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address);

/* The first of the ranges of a sorted index that start at an address, and how many there are. */
const struct indexed_range *range_index_starting(const struct range_index *index, uint64_t start,
						 size_t *count);

/* The last range added that holds the address, in an index that was not sorted. */
const struct indexed_range *range_index_find_last(const struct range_index *index,
						  uint64_t address);

#endif
