/* What the reading of all modules' table entries shares. */
#ifndef HOST_UNWIND_TABLES_TABLE_READER_H
#define HOST_UNWIND_TABLES_TABLE_READER_H

#include <elfutils/libdw.h>

#include "base/map.h"
#include "host/unwind/tables/entry_copy.h"
#include "host/unwind/tables/libunwind.h"

/* All zeros is the start. */
struct table_reader {
	struct entry_copy copy;	     /* of the entry at hand */
	VECTOR(Dwarf_Op) operations; /* of its expressions */
	struct map expressions;	     /* each distinct list of those, which rules point to */
	struct map copies;	     /* each distinct one, from its table on */
	struct map rules;	     /* one of those and a target to its rule */
	struct map spaces;	     /* target to libunwind's address space */
};

void table_reader_free(struct table_reader *reader);

/* NULL in a build that has no libunwind for the target. */
void *table_reader_space(struct table_reader *reader, const struct unwind_target *target);

#endif
