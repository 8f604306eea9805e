/*
 * An adaptive range coder that runs in both directions. Each code_ function takes the
 * value when encoding, ignores it when decoding, and returns it either way. So the codec is
 * written once, and the two directions cannot disagree.
 */
#ifndef FORMAT_CODEC_BASICS_RANGE_CODER_H
#define FORMAT_CODEC_BASICS_RANGE_CODER_H

#include "base/builder.h"
#include "base/cursor.h"
#include "format/codec/basics/numbers.h"

#define SYMBOLS 16

/* What is known about one choice among SYMBOLS. All zeros is no experience. */
struct odds {
	/*
	 * Entry N is the chance of a symbol of at most N, in 32768ths, less the one share that each
	 * symbol always has. The last entry instead grows with the symbols seen.
	 */
	_Alignas(16) int16_t up_to[SYMBOLS];
};

struct range_coder {
	bool decoding;
	uint64_t range;
	uint64_t low; /* when decoding: how far the input lies above the interval's start */

	/* Output waits while a carry can still change it: one word, then any that are all ones. */
	uint32_t carry;
	uint32_t held_word;
	uint32_t held_count;
	struct builder out;

	struct cursor in;
};

/* The odds of a number's last four bits, and of the length of the rest. */
struct number_odds {
	struct odds length[5];
	struct odds low_bits[3];
};

void coder_start_encoding(struct range_coder *coder, void *out, size_t capacity);
void coder_start_decoding(struct range_coder *coder, struct bytes in);

/* The size of the output after coder_finish(). */
static inline size_t coder_final_size(const struct range_coder *coder)
{
	return coder->out.size + 4 * ((size_t)coder->held_count + 2);
}

void coder_finish(struct range_coder *coder);

/*
 * `parent` may be NULL. Otherwise it holds the odds of a wider context: new `odds` start from it,
 * and teach it in return while they are young. When decoding, `symbol` is a guess, which saves time
 * if it is right.
 */
unsigned code_symbol(struct range_coder *coder, struct odds *odds, struct odds *parent,
		     unsigned symbol);

/* The low `bits` bits, all values being equally likely. */
uint64_t code_uniform(struct range_coder *coder, unsigned bits, uint64_t value);

/* A number whose bit_length() is known. */
static inline uint64_t code_below_top_bit(struct range_coder *coder, unsigned length,
					  uint64_t value)
{
	return bit(length) >> 1 | code_uniform(coder, length - (length > 0), value);
}

/* `length_odds` may be NULL, or a narrower context for the first choice. */
uint64_t code_number(struct range_coder *coder, struct number_odds *odds, struct odds *length_odds,
		     uint64_t value);

#endif
