/*
 * An adaptive binary range coder in 32 bits. Like range_coder.h it runs in both directions: each
 * function takes the value when encoding, ignores it when decoding, and returns it either way.
 */
#ifndef FORMAT_CODEC_LEAN_BIT_CODER_H
#define FORMAT_CODEC_LEAN_BIT_CODER_H

#include "base/common.h"

/* How likely a bit is to be 1, above even, and how often it was seen. Zero is no experience. */
typedef int16_t chance;

struct bit_coder {
	uint32_t low;
	uint32_t range;
	uint32_t input; /* when decoding: the four bytes that `low` is compared with */
	bool decoding;

	uint8_t *bytes; /* never written when decoding */
	size_t size;	/* so far; it counts on past the capacity, where nothing is touched */
	size_t capacity;

	chance *shared; /* for trees, which find their nodes by hashing */
	uint32_t shared_mask;
};

#define BIT_CODER_END_SIZE 4 /* what bit_coder_finish() adds */

void bit_coder_start(struct bit_coder *coder, bool decoding, const void *bytes, size_t capacity);
void bit_coder_finish(struct bit_coder *coder);

bool code_bit(struct bit_coder *coder, chance *odds, bool value);

/* The low `bits` bits, at most 16, each with the odds of its place in the context's tree. */
unsigned code_tree(struct bit_coder *coder, uint32_t context, unsigned bits, unsigned value);

/* Any number. Its length is learned, and so are `learned` bits after its highest. */
uint64_t code_size(struct bit_coder *coder, uint32_t context, unsigned learned, uint64_t value);

/* A number that is likely to be near `base`, on either side. */
uint64_t code_near(struct bit_coder *coder, uint32_t context, uint64_t base, uint64_t value);

/* The lean coder's hash, which is part of the format. */
static inline uint32_t scatter(uint32_t key)
{
	key *= 0x9e3779b1;
	return key ^ key >> 15;
}

#endif
