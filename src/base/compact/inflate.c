#include "base/compact/inflate.h"

#include "base/byte_order.h"

#include <string.h>

enum block_type {
	BLOCK_STORED,
	BLOCK_FIXED,
	BLOCK_DYNAMIC
};

#define END_OF_BLOCK 256
#define LONGEST_COPY_SYMBOL 285
#define LONGEST_COPY 258
#define LITERAL_SYMBOLS 288
#define DISTANCE_SYMBOLS 32
#define LENGTH_SYMBOLS 19 /* of the code in which a dynamic block gives its codes' lengths */
#define REPEAT_LAST 16
#define FEW_ZEROS 17
#define NO_SYMBOL 4095

#define ENTRY(symbol, length) ((uint16_t)((symbol) << 4 | (length)))

static inline __attribute__((always_inline)) bool has_input(const struct inflate_state *work)
{
	return work->bits_used / 8 + sizeof(uint32_t) <= work->packed.size;
}

/* At least 25 bits, or zeros beyond the end. */
static inline __attribute__((always_inline)) uint32_t peek_bits(const struct inflate_state *work)
{
	uint32_t word = 0;

	if (has_input(work))
		__builtin_memcpy(&word, work->packed.data + work->bits_used / 8, sizeof(word));
	return LITTLE_U32(word) >> work->bits_used % 8;
}

static unsigned take_bits(struct inflate_state *work, unsigned count)
{
	unsigned bits = peek_bits(work) & ((1U << count) - 1);

	work->bits_used += count;
	return bits;
}

static unsigned take_symbol(struct inflate_state *work, const struct prefix_code *code)
{
	unsigned entry = code->entries[peek_bits(work) & code->mask];

	work->bits_used += entry & 15;
	return entry >> 4;
}

/*
 * Codes are given out by length, and within a length by symbol. They arrive with their highest bit
 * first, so `next` counts with its bits reversed. The table doubles for each length, until it is
 * full.
 */
static void build_code(struct prefix_code *code, const uint8_t *lengths, unsigned count)
{
	code->entries[0] = ENTRY(NO_SYMBOL, 1);
	for (unsigned length = 1, next = 0; length <= LONGEST_CODE; length++) {
		unsigned half = 1U << (length - 1);

		memcpy(code->entries + half, code->entries, half * sizeof(code->entries[0]));
		code->mask = 2 * half - 1;
		for (unsigned symbol = 0; symbol < count; symbol++) {
			unsigned carry = half;

			if (lengths[symbol] != length)
				continue;
			code->entries[next] = ENTRY(symbol, length);
			for (; next & carry; carry >>= 1)
				next ^= carry;
			if (!carry)
				return;
			next |= carry;
		}
	}
}

static void use_fixed_codes(struct inflate_state *work)
{
	uint8_t lengths[LITERAL_SYMBOLS];

	for (unsigned i = 0; i < LITERAL_SYMBOLS; i++)
		lengths[i] = i < 144 || i >= 280 ? 8 : i < END_OF_BLOCK ? 9 : 7;
	build_code(&work->literals, lengths, LITERAL_SYMBOLS);
	build_code(&work->distances, memset(lengths, 5, DISTANCE_SYMBOLS), DISTANCE_SYMBOLS);
}

static bool read_dynamic_codes(struct inflate_state *work)
{
	static const uint8_t order[LENGTH_SYMBOLS] = { 16, 17, 18, 0, 8,  7, 9,	 6, 10, 5,
						       11, 4,  12, 3, 13, 2, 14, 1, 15 };
	uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
	unsigned literals = 257 + take_bits(work, 5);
	unsigned total = literals + 1 + take_bits(work, 5);
	unsigned given = 4 + take_bits(work, 4);

	for (unsigned i = 0; i < LENGTH_SYMBOLS; i++)
		lengths[order[i]] = (uint8_t)take_bits(work, i < given ? 3 : 0);
	build_code(&work->literals, lengths, LENGTH_SYMBOLS);
	for (unsigned i = 0, length = 0; i < total;) {
		unsigned symbol = take_symbol(work, &work->literals), repeats = 1;

		if (symbol < REPEAT_LAST) {
			length = symbol;
		} else if (symbol == REPEAT_LAST) {
			repeats = 3 + take_bits(work, 2);
		} else {
			length = 0;
			repeats = symbol == FEW_ZEROS ? 3 + take_bits(work, 3)
						      : 11 + take_bits(work, 7);
		}
		if (symbol == NO_SYMBOL || repeats > total - i)
			return false;
		while (repeats--)
			lengths[i++] = (uint8_t)length;
	}
	build_code(&work->literals, lengths, literals);
	build_code(&work->distances, lengths + literals, total - literals);
	return true;
}

/* The symbol of a length or a distance is a tiny floating-point number; its other bits follow. */
static unsigned take_number(struct inflate_state *work, unsigned symbol, unsigned mantissa_bits)
{
	unsigned exponent = symbol >> mantissa_bits;

	if (!exponent--)
		return symbol;
	return ((symbol - (exponent << mantissa_bits)) << exponent) + take_bits(work, exponent);
}

/* These two return where the block's output ends, or NULL if it is bad. */
static uint8_t *copy_stored_block(struct inflate_state *work, uint8_t *next, const uint8_t *end)
{
	take_bits(work, -work->bits_used % 8);

	unsigned size = take_bits(work, 16);

	if ((size ^ take_bits(work, 16)) != UINT16_MAX || size > (size_t)(end - next))
		return NULL;
	while (size--)
		*next++ = (uint8_t)take_bits(work, 8);
	return next;
}

static uint8_t *decode_block(struct inflate_state *work, const uint8_t *start, uint8_t *next,
			     const uint8_t *end)
{
	for (unsigned symbol; (symbol = take_symbol(work, &work->literals)) != END_OF_BLOCK;) {
		if (next == end || symbol > LONGEST_COPY_SYMBOL)
			return NULL;
		if (symbol < END_OF_BLOCK) {
			*next++ = (uint8_t)symbol;
			continue;
		}

		size_t length = symbol == LONGEST_COPY_SYMBOL
					? LONGEST_COPY
					: 3 + take_number(work, symbol - END_OF_BLOCK - 1, 2);

		symbol = take_symbol(work, &work->distances);
		if (symbol == NO_SYMBOL)
			return NULL;

		size_t distance = 1 + take_number(work, symbol, 1);

		if (distance > (size_t)(next - start) || length > (size_t)(end - next))
			return NULL;
		for (const uint8_t *from = next - distance; length--;)
			*next++ = *from++;
	}
	return next;
}

bool inflate_exactly(struct inflate_state *work, struct bytes packed, uint8_t *out, size_t size)
{
	uint8_t *next = out, *end = out + size;

	work->packed = packed;
	work->bits_used = 0;
	for (bool last = false; next && !last;) {
		last = take_bits(work, 1);

		enum block_type type = take_bits(work, 2);

		if (type == BLOCK_STORED) {
			next = copy_stored_block(work, next, end);
			continue;
		}
		if (type == BLOCK_FIXED)
			use_fixed_codes(work);
		else if (type != BLOCK_DYNAMIC || !read_dynamic_codes(work))
			return false;
		next = decode_block(work, out, next, end);
	}
	return next == end && has_input(work);
}
