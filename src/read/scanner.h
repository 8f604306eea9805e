/* Finds one recording's chunks in a stream of bytes, mending or passing over what is damaged. */
#ifndef READ_SCANNER_H
#define READ_SCANNER_H

#include "base/heap.h"
#include "format/container/chunk.h"
#include "read/input.h"

/* Start with { .input = ... }, where a chunk should be. */
struct scanner {
	struct input *input;
	uint8_t only_kind; /* if set, other chunks are passed over by their headers */
	bool complete;	   /* set by the user: the recording has ended, so search no further */
	bool met_another;  /* it stopped at a chunk of another recording */
	uint64_t damaged_bytes;

	bool identified; /* by the first chunk */
	uint64_t recording_id;
	uint32_t next_sequence;
	size_t shown;	 /* the size of the last chunk, which is still in the input's buffer */
	uint64_t wasted; /* bytes that were checked in vain */
	VECTOR(uint8_t) mended;
};

/* Gives a checked chunk that lasts until the next call, or false at the end. */
bool scanner_next(struct scanner *scanner, struct chunk *chunk);

/* The input stays open. */
void scanner_free(struct scanner *scanner);

#endif
