/* The encoder's look at one block of a stack: which words would a reader now see differently? */
#ifndef FORMAT_CODEC_LEAN_CHANGES_H
#define FORMAT_CODEC_LEAN_CHANGES_H

#include "format/codec/lean/lean_model.h"

/* What becomes of a word that is neither zero nor a pointer up the stack. */
enum stack_mode {
	MODE_WHOLE,  /* it is data, and stays */
	MODE_CHAIN,  /* it is an address, and stays */
	MODE_SIEVED, /* it stays if it is the address of code */
	MODE_STRICT, /* the same, and what does not stay reads as zero */
};

struct change {
	uint16_t offset; /* in the block */
	uint16_t token;	 /* the first of its kind */
};

struct block_view {
	enum stack_mode mode;
	unsigned word_size;
	const struct sieve *sieve;
	struct lean_tag *tag;
	struct lean_block *block;
	uint64_t address; /* of the block */

	/* The stack covers the block's bytes from `from` to `to`, and `data` has those. */
	const uint8_t *data;
	size_t from;
	size_t to;
};

/*
 * Lists the changes, lowest first, and returns their end. Other words that differ are copied to
 * the block. Only those that differ are looked at, unless the block or the sieve is new.
 */
struct change *find_changes(const struct lean_model *model, const struct block_view *view,
			    struct change *changes);

#endif
