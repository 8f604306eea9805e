/*
 * An adaptive binary range coder in 32 bits. Like range_coder.h it runs in both directions: each
 * function takes the value when encoding, ignores it when decoding, and returns it either way.
 */
#ifndef FORMAT_CODEC_LEAN_BIT_CODER_H
#define FORMAT_CODEC_LEAN_BIT_CODER_H

#include "base/common.h"

/* How likely a bit is to be 1, and in the last three bits how often it was seen. 0 is never. */
typedef uint16_t chance;

struct bit_coder {
	uint32_t low; /* when decoding: how far the input lies above the range's start */
	uint32_t range;
	bool decoding;

	uint8_t *bytes; /* never written when decoding */
	size_t size;	/* so far; it counts on past the capacity, where nothing is touched */
	size_t capacity;

	chance *shared;	      /* for trees, which find their nodes by hashing */
	uint32_t shared_mask; /* of a tree's start; TREE_SIZE more chances follow the last */
};

#define TREE_BITS 10 /* at most */
#define TREE_SIZE (1U << TREE_BITS)

#define BIT_CODER_END_SIZE 4 /* what bit_coder_finish() adds */

void bit_coder_start(struct bit_coder *coder, bool decoding, const void *bytes, size_t capacity);
void bit_coder_finish(struct bit_coder *coder);

/* A copy of an encoder to go back to. A carry may change what it has written. */
struct bit_mark {
	struct bit_coder coder;
	uint8_t last_byte;
};

static inline struct bit_mark bit_coder_mark(const struct bit_coder *coder)
{
	return (struct bit_mark){ *coder, coder->size ? coder->bytes[coder->size - 1] : 0 };
}

void bit_coder_undo(struct bit_coder *coder, const struct bit_mark *mark);

bool code_bit(struct bit_coder *coder, chance *odds, bool value);

/* The low `bits` bits, each with the odds of its place in the context's tree. */
unsigned code_tree(struct bit_coder *coder, uint32_t context, unsigned bits, unsigned value);

/* The low `bits` bits, at most 16, all values being equally likely. */
unsigned code_plain(struct bit_coder *coder, unsigned bits, unsigned value);

/* Any number. Only its length is learned. */
uint64_t code_size(struct bit_coder *coder, uint32_t context, uint64_t value);

/* A number that is likely to be near `base`, on either side. */
uint64_t code_near(struct bit_coder *coder, uint32_t context, uint64_t base, uint64_t value);

/* The rest serves code_bit_inline(), which is code_bit() for the hottest loop. */

#define MOST_EXPERIENCE 7U
#define GROWN_RATE 5
#define LEAST_RANGE (1U << 24)

/* Each returns `value`, so that its caller can end with it. */
bool bit_coder_widen(struct bit_coder *coder, bool value);
bool bit_coder_carry(struct bit_coder *coder, bool value);
bool code_young_bit(struct bit_coder *coder, chance *odds, bool value);

/* The odds move toward what happened, by their distance from it shifted right by `rate`. */
static inline __attribute__((always_inline)) bool decide(struct bit_coder *coder, chance *odds,
							 unsigned of_one, unsigned rate, bool value)
{
	uint32_t bound = (coder->range >> 16) * of_one;

	if (coder->decoding ? coder->low < bound : value) {
		*odds = (chance)(of_one + ((UINT16_MAX - of_one) >> rate & ~MOST_EXPERIENCE));
		coder->range = bound;
		return bound < LEAST_RANGE ? bit_coder_widen(coder, true) : true;
	}
	*odds = (chance)(of_one - (of_one >> rate & ~MOST_EXPERIENCE));
	coder->range -= bound;
	if (coder->decoding)
		coder->low -= bound;
	else if (__builtin_add_overflow(coder->low, bound, &coder->low))
		return bit_coder_carry(coder, false);
	return coder->range < LEAST_RANGE ? bit_coder_widen(coder, false) : false;
}

static inline __attribute__((always_inline)) bool code_bit_inline(struct bit_coder *coder,
								  chance *odds, bool value)
{
	if (~*odds & MOST_EXPERIENCE)
		return code_young_bit(coder, odds, value);
	return decide(coder, odds, *odds, GROWN_RATE, value);
}

/* The lean coder's hash, which is part of the format. */
static inline uint32_t scatter(uint32_t key)
{
	key *= 0x9e3779b1;
	return key ^ key >> 15;
}

#endif
