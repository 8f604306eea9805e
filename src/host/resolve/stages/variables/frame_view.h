/* One unwound frame of a sample, as the place from which its variables are read. */
#ifndef HOST_RESOLVE_STAGES_VARIABLES_FRAME_VIEW_H
#define HOST_RESOLVE_STAGES_VARIABLES_FRAME_VIEW_H

#include "host/resolve/stages/variables/location.h"
#include "host/unwind/stack/stack.h"

struct frame_view {
	struct viewpoint view;
	const struct unwound_stack *stack;
	size_t index;
	struct bytes dump;
	uint64_t dump_start;
	uint64_t bias;		/* run-time addresses less those as linked */
	unsigned callers_asked; /* for the values that this frame's callee was called with */
	struct debug_function *function; /* lasts until the next frame_view_open() */
};

/* Takes `view.arch`, `stack` and the dump from the caller. False where DWARF or registers lack. */
bool frame_view_open(struct frame_view *frame, size_t index);

/* The `size` bytes from `offset` in a variable. `room` may hold them. No data if they are not
 * known. */
struct bytes frame_view_bytes(const struct frame_view *frame, const struct location *location,
			      uint64_t offset, uint64_t size, uint64_t *room);

#endif
