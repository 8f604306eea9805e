/*
 * Tells the words of a stack that unwinding may need from all others. The encoder stores only the
 * first kind, and asks about a word only when it has changed.
 */
#ifndef FORMAT_SIEVE_H
#define FORMAT_SIEVE_H

#include "base/common.h"

/* What a reader finds in place of data. It is no address, and no zero, which may end a stack. */
#define SIEVE_ERASED 1

#define SIEVE_REACH (8 * MIB)
#define SIEVE_AREA_BITS 20
#define SIEVE_AREAS 8192

struct sieve {
	/* Whether the sample's process has code at this address. It may set the range below. */
	bool (*has_code)(struct sieve *sieve, uint64_t address);
	uint64_t recent_start; /* some code of that process, or none */
	uint64_t recent_size;
	uint64_t code_mask;  /* takes the signature off a return address */
	uint16_t generation; /* changes whenever has_code() may give another answer */
	bool strict; /* data reads as zero, so it does not even show which words were zero */
	const uint8_t *areas; /* by sieve_area(): 0 where no process has code */
};

static inline unsigned sieve_area(uint64_t address)
{
	return (unsigned)(address >> SIEVE_AREA_BITS) % SIEVE_AREAS;
}

static inline bool sieve_is_code(struct sieve *sieve, uint64_t word)
{
	return sieve->areas[sieve_area(word)] &&
	       ((word & sieve->code_mask) - sieve->recent_start < sieve->recent_size ||
		sieve->has_code(sieve, word & sieve->code_mask));
}

/*
 * Whether a word could be a saved stack or frame pointer. Those are aligned, and point up the stack
 * from where they are, by less than a stack usually has.
 */
static inline bool sieve_points_up(uint64_t word, uint64_t from, unsigned word_size)
{
	return word - from < SIEVE_REACH && !(word & (word_size - 1));
}

/*
 * What is stored of a word at the address `from`. A return address is kept without its signature:
 * if the word only looks like one, that is data.
 */
uint64_t sieve_word(struct sieve *sieve, uint64_t word, uint64_t from, unsigned word_size);

/* The same for each word of a stack, in place. Bytes outside whole words become zeros. */
void sieve_stack(struct sieve *sieve, uint8_t *data, size_t size, uint64_t address,
		 unsigned word_size);

#endif
