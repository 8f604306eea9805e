/* RECORD_OUTER_STACK: a piece of a thread's stack that lies beyond a sample's dump. */
#ifndef FORMAT_OUTER_STACK_H
#define FORMAT_OUTER_STACK_H

#include "format/record.h"

/*
 * The flags say how long after the sample the stack was read, in units of 1,024 ns. Their other
 * bits are zero.
 */
#define OUTER_STACK_DELAY_SHIFT 10
#define OUTER_STACK_DELAY_MASK 0xffffffu

/* A cut stack is checked against the readings of this long after it, so samples wait for them. */
#define OUTER_STACK_LOOKAHEAD (300 * MILLISECOND)

/*
 * The pieces of one reading follow each other up the stack, from inside the sample's dump. The
 * codec treats their words as it does those of a dump. A piece without words says that readings
 * have stopped, so that a live reader does not wait for more.
 */
struct outer_stack_record {
	struct perf_event_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;	    /* of the sample, which follows its pieces */
	uint64_t address;   /* of the first word; a multiple of the word size */
	uint32_t word_size; /* 4 or 8 */
	uint32_t flags;
	uint8_t words[]; /* up to the record's end, which is a multiple of 8 */
};

/* NULL for any other record, and for a malformed one. */
static inline const struct outer_stack_record *
outer_stack_of(const struct perf_event_header *record)
{
	const struct outer_stack_record *piece = (const void *)record;

	if (record->type != RECORD_OUTER_STACK || record->misc || record->size < sizeof(*piece) ||
	    record->size % 8 || (piece->word_size != 4 && piece->word_size != 8) ||
	    piece->address & (piece->word_size - 1))
		return NULL;
	return piece;
}

#endif
