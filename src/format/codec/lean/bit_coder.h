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
	unsigned fast_mask; /* MOST_EXPERIENCE when encoding, else 0 */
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
#define APART __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

void bit_coder_carry(struct bit_coder *coder);
bool bit_coder_widen(struct bit_coder *coder, bool value); /* which it returns */
bool code_bit_slowly(struct bit_coder *coder, chance *odds, bool value);

/* False unless host code defines it, so that a device build holds the decoding of a bit once. */
extern const bool decodes_bits_inline;

/* The odds move toward what happened, by their distance from it shifted right by `rate`. */
static inline chance chance_after_one(unsigned of_one, unsigned rate)
{
	return (chance)(of_one + ((of_one ^ UINT16_MAX) >> rate & ~MOST_EXPERIENCE));
}

static inline chance chance_after_zero(unsigned of_one, unsigned rate)
{
	return (chance)(of_one - (of_one >> rate & ~MOST_EXPERIENCE));
}

static inline __attribute__((always_inline)) bool
encode_bit(struct bit_coder *coder, chance *odds, unsigned of_one, unsigned rate, bool value)
{
	uint32_t range = coder->range, bound = (range >> 16) * of_one;

	if (value) {
		*odds = chance_after_one(of_one, rate);
		range = bound;
	} else {
		*odds = chance_after_zero(of_one, rate);
		range -= bound;
		coder->low += bound;
		if (UNLIKELY(coder->low < bound))
			bit_coder_carry(coder);
	}
	coder->range = range;
	return UNLIKELY(range < LEAST_RANGE) ? bit_coder_widen(coder, value) : value;
}

static inline __attribute__((always_inline)) bool decode_bit(struct bit_coder *coder, chance *odds,
							     unsigned of_one, unsigned rate)
{
	uint32_t range = coder->range, bound = (range >> 16) * of_one;
	bool value = coder->low < bound;

	if (value) {
		*odds = chance_after_one(of_one, rate);
		range = bound;
	} else {
		*odds = chance_after_zero(of_one, rate);
		range -= bound;
		coder->low -= bound;
	}
	coder->range = range;
	if (UNLIKELY(range < LEAST_RANGE))
		bit_coder_widen(coder, value);
	return value;
}

static inline __attribute__((always_inline)) bool code_bit_inline(struct bit_coder *coder,
								  chance *odds, bool value)
{
	unsigned of_one = *odds;

	if ((of_one & coder->fast_mask) == MOST_EXPERIENCE)
		return encode_bit(coder, odds, of_one, GROWN_RATE, value);
	if (UNLIKELY(!decodes_bits_inline || (of_one & MOST_EXPERIENCE) != MOST_EXPERIENCE))
		return code_bit_slowly(coder, odds, value);
	return decode_bit(coder, odds, of_one, GROWN_RATE);
}

/* The lean coder's hash, which is part of the format. */
static inline uint32_t scatter(uint32_t key)
{
	key *= 0x9e3779b1;
	return key ^ key >> 15;
}

#endif
