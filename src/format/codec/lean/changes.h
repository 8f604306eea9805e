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

/* The offset of the entry that comes before a list of changes. It matches no word. */
#define NO_CHANGE UINT16_MAX

struct change {
	uint16_t offset; /* in the block */
	uint16_t token;	 /* for any address, TOKEN_ADDRESS */
};

struct block_view {
	enum stack_mode mode;
	unsigned word_size;
	struct sieve *sieve;

	struct lean_block *block;
	uint64_t address; /* of the block */

	/* The stack covers the block's bytes from `from` to `to`, and `data` has those. */
	const uint8_t *data;
	size_t from;
	size_t to;
};

/* The value of TOKEN_ERASED. */
static inline unsigned erased_value(enum stack_mode mode)
{
	return mode == MODE_SIEVED ? SIEVE_ERASED : 0;
}

/*
 * Gives the erased words of a block that value. The encoder does so when the sieve has changed: it
 * then takes them for changed, and sifts them again.
 */
void forget_erased(const struct block_view *view);

/*
 * Lists the changes, lowest first, and returns their end. Words that are now erased or zero are
 * copied to the block. Only those that differ are looked at.
 */
struct change *find_changes(const struct lean_model *model, const struct block_view *view,
			    struct change *changes);

#endif
