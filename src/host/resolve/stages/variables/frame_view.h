/* One unwound frame of a sample, as the place from which its variables are read. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_FRAME_VIEW_H
#define HOST_RESOLVE_STAGES_VARIABLES_FRAME_VIEW_H

#include "host/resolve/stages/variables/location.h"
#include "host/unwind/stack/stack.h"

struct frame_view {
	struct viewpoint view;
	const struct unwound_stack *stack;
	size_t index;
	const struct debug_info *info;
	uint64_t linked; /* the address, as linked, in the frame's instruction or call */
	struct bytes dump;
	uint64_t dump_start;
	uint64_t bias; /* run-time addresses less those as linked */
	/* How many callers deep the search for a register's entry value is. */
	unsigned callers_asked;
	struct debug_function *function; /* lasts until the next frame_view_open() */
};

/*
 * Opens the frame with this index. The caller has set `view.arch`, `stack` and the dump. Returns
 * false for a frame that is guessed or has no DWARF.
 */
bool frame_view_open(struct frame_view *frame, size_t index);

/*
 * The `size` bytes from `offset` in a variable, or no data if they are not known. The result may
 * point into `room`.
 */
struct bytes frame_view_bytes(const struct frame_view *frame, const struct location *location,
			      uint64_t offset, uint64_t size, uint64_t *room);

#endif
