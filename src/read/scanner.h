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
	bool complete;	   /* the caller has seen the end record, so no gap is searched */
	bool met_another;  /* it stopped at a chunk of another recording */
	uint64_t damaged_bytes;

	bool identified; /* a chunk was found, which set the next two members */
	uint64_t recording_id;
	uint32_t next_sequence;
	size_t shown;	 /* the size of the last chunk, which is still in the input's buffer */
	uint64_t wasted; /* bytes of chunks whose payload failed its checksum or was cut */
	VECTOR(uint8_t) mended; /* a copy of the last chunk that needed repair */
};

/* Gives a checked chunk that lasts until the next call, or false at the end. */
bool scanner_next(struct scanner *scanner, struct chunk *chunk);

/* The same, but gives false unless a chunk follows the last at once. */
bool scanner_next_adjacent(struct scanner *scanner, struct chunk *chunk);

/* Frees what the scanner holds. Its input stays open. */
void scanner_free(struct scanner *scanner);

#endif
