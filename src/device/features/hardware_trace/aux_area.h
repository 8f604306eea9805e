/* The memory that a trace unit writes to, and the moving of its bytes into the stream. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_AUX_AREA_H
#define DEVICE_FEATURES_HARDWARE_TRACE_AUX_AREA_H

#include "device/recorder/drain.h"

struct aux_area {
	struct ring *ring;   /* whose control page describes it */
	const uint8_t *data; /* NULL while it is not mapped */
	uint64_t size;	     /* a power of two */
	bool overwrites;     /* the unit does not wait for the reader */
	bool filled;	     /* it was nearly full, so the kernel may have stopped the event */

	/* What is being moved. It is done when the position reaches the total size. */
	struct aux_record buffer;
};

/* `fd` is the unit's event that has mapped area->ring. Leaves errno set. */
bool aux_area_map(struct aux_area *area, int fd);
void aux_area_unmap(struct aux_area *area);

/* Whether the unit has written anything at all. */
bool aux_area_was_written(const struct aux_area *area);

/* Starts a buffer of what the unit has added since the last one. */
void aux_area_begin_new(struct aux_area *area, uint64_t reference);

/* Starts a buffer of the last `size` bytes, or all there are. The unit must stand still. */
void aux_area_begin_snapshot(struct aux_area *area, uint64_t size, uint64_t reference);

/* Moves as much of the buffer as the writer has room for. Returns whether it is done. */
bool aux_area_move(struct aux_area *area, struct drain *drain);

#endif
