/* Names for ranges of run-time addresses. They may overlap, and may come between look-ups. */
#ifndef HOST_RESOLVE_NAMING_NAME_TABLE_H
#define HOST_RESOLVE_NAMING_NAME_TABLE_H

#include "base/heap.h"

struct named_range {
	uint64_t start;
	uint64_t end;
	uint64_t time;	    /* since when the name holds; 0 for always */
	uint64_t reach;	    /* the greatest end up to here, in the sorted part */
	const char *name;   /* the caller's */
	const char *module; /* the caller's */
	uint32_t serial;    /* the caller's, and greater for a later one */
};

/* All zeros is an empty table. */
struct name_table {
	VECTOR(struct named_range) ranges;
	size_t sorted; /* how many ranges, from the first, are sorted */
};

void name_table_add(struct name_table *table, struct named_range range);

/*
 * Of the ranges that hold `address`, the newest one up to `time`, or else the earliest after it,
 * or NULL. Those with a time before `since` do not count. It lasts until the next call.
 */
const struct named_range *name_table_find(struct name_table *table, uint64_t address,
					  uint64_t since, uint64_t time);

void name_table_free(struct name_table *table);

#endif
