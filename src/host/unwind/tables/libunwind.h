/*
 * libunwind, behind one interface for all its targets. It is shown a copy of one table entry at a
 * time, and all that it reads goes through the request.
 */
#ifndef HOST_UNWIND_TABLES_LIBUNWIND_H
#define HOST_UNWIND_TABLES_LIBUNWIND_H

#include "host/isa/target.h"
#include "host/module/image/elf_image.h"
#include "host/unwind/stack/frame.h"

struct libunwind_request {
	const struct unwind_target *target;
	struct elf_span
		table; /* an EXIDX index of one entry, or else it starts with .eh_frame_hdr */
	bool is_exidx;
	uint64_t address; /* in the code */

	/* The registers, and a reader of memory outside the table. */
	const struct frame_state *frame;
	bool (*read)(void *context, uint64_t address, uint64_t *value);
	void *context;
};

struct libunwind_glue {
	void *(*open)(void);
	void (*close)(void *space);
	/* Sets the caller's pc and the registers that can be read. */
	bool (*step)(void *space, const struct libunwind_request *request,
		     struct frame_state *caller);
};

/* NULL in a build that has no libunwind for the target. */
const struct libunwind_glue *libunwind_glue_for(const struct unwind_target *target);

#endif
