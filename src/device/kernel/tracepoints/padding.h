/*
 * The kernel does not clear the pages of its trace buffer, so the bytes between and after an
 * event's fields hold whatever was in that memory before. They must not get into a recording.
 */
#ifndef DEVICE_KERNEL_TRACEPOINTS_PADDING_H
#define DEVICE_KERNEL_TRACEPOINTS_PADDING_H

#include "base/cursor.h"

#define MOST_GAPS 30

struct padding {
	uint16_t end;	       /* of the last field; 0 until the format has been read */
	uint16_t last_locator; /* the last field that points to data after the fields; or 0 */
	uint16_t relative_to;  /* where its offset counts from */
	uint16_t gap_count;
	uint16_t gaps[MOST_GAPS][2]; /* an offset and a size */
};

/* `tracepoint` is "SYSTEM/NAME". */
void padding_find(struct padding *padding, int tracefs, const char *tracepoint);

/*
 * Copies an event's data to `out` with zeros for padding, and gives it as a sample's raw data.
 * `room` is a multiple of 8.
 */
struct bytes padding_clear(const struct padding *padding, struct bytes data, uint8_t *out,
			   size_t room);

#endif
