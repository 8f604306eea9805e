/*
 * Dated names for ranges of run-time addresses. They may overlap in any way, and may come between
 * look-ups. Adding and looking up take time that is a power of the logarithm of their number.
 */
#ifndef HOST_RESOLVE_NAMING_NAME_TABLE_H
#define HOST_RESOLVE_NAMING_NAME_TABLE_H

#include "base/heap.h"

struct named_range {
	uint64_t start;
	uint64_t end;
	uint64_t time;
	const char *name;   /* the caller's */
	const char *module; /* the caller's */
	uint32_t serial;    /* the caller's, from 1. Of two with one time, the greater is newer. */
};

/* All zeros is an empty table. */
struct name_table {
	VECTOR(struct named_range) ranges;
	VECTOR(struct name_run) runs; /* sorted stretches of `ranges`, from the first on */
};

void name_table_add(struct name_table *table, struct named_range range);

/* These choose among the ranges that hold `address`. The serial of the result is 0 for none. */

/* The newest one up to `time`. */
struct named_range name_table_at(struct name_table *table, uint64_t address, uint64_t time);

/* The newest of those that have the first time after `time`. */
struct named_range name_table_after(struct name_table *table, uint64_t address, uint64_t time);

/* The newest one that is older than `newer`. */
struct named_range name_table_before(struct name_table *table, uint64_t address,
				     const struct named_range *newer);

void name_table_free(struct name_table *table);

#endif
