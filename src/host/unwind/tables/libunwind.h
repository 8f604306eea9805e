/*
 * libunwind, behind one interface for all its targets. It is shown one table entry at a time, at
 * link-time addresses, and all that it reads goes through the request.
 */
#ifndef HOST_UNWIND_TABLES_LIBUNWIND_H
#define HOST_UNWIND_TABLES_LIBUNWIND_H

#include "host/module/tables/table_entry.h"
#include "host/unwind/stack/frame.h"
#include "host/unwind/targets/target.h"

/* libunwind's dwarf_where_t, which it does not export. */
enum row_place {
	ROW_UNDEFINED,
	ROW_SAME,
	ROW_AT_CFA,
	ROW_IN_REGISTER,
	ROW_AT_EXPRESSION,
	ROW_IS_EXPRESSION,
	ROW_IS_CFA,
};

/* One row of a DWARF call frame table. An expression's value is its address. */
struct table_row {
	uint64_t return_column;
	int64_t cfa_offset;
	uint8_t places[REGISTER_CFA + 1];
	int64_t values[REGISTER_CFA + 1];
};

struct libunwind_request {
	const struct unwind_target *target;
	const struct table_entry *entry;
	uint64_t address; /* in the code */

	/* For a step: the registers, and a reader of memory outside the table. */
	const struct frame_state *frame;
	bool (*read)(void *context, uint64_t address, uint64_t *value);
	void *context;
};

struct libunwind_glue {
	void *(*open)(void);
	void (*close)(void *space);
	bool (*find_row)(void *space, const struct libunwind_request *request,
			 struct table_row *row);
	/* Sets the caller's pc and the registers that can be read. */
	bool (*step)(void *space, const struct libunwind_request *request,
		     struct frame_state *caller);
};

/* NULL in a build that has no libunwind for the target. */
const struct libunwind_glue *libunwind_glue_for(const struct unwind_target *target);

#endif
