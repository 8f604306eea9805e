#include "format/codec/lean/bit_coder.h"

#include "format/codec/basics/numbers.h"

#define EVEN 0x8000U
#define MOST_PLAIN_BITS 16

APART bool bit_coder_widen(struct bit_coder *coder, bool value)
{
	while (coder->range < LEAST_RANGE) {
		size_t at = coder->size++;
		uint8_t byte = (uint8_t)(coder->low >> 24);

		coder->low <<= 8;
		coder->range <<= 8;
		if (at >= coder->capacity)
			continue;
		if (coder->decoding)
			coder->low |= coder->bytes[at];
		else
			coder->bytes[at] = byte;
	}
	return value;
}

APART void bit_coder_carry(struct bit_coder *coder)
{
	size_t at = coder->decoding || coder->size > coder->capacity ? 0 : coder->size;

	while (at && !++coder->bytes[at - 1])
		at--;
}

/* All that follows a mark adds at most one to the number that the bytes before it make. */
void bit_coder_undo(struct bit_coder *coder, const struct bit_mark *mark)
{
	size_t at = mark->coder.size;

	*coder = mark->coder;
	if (at && coder->bytes[at - 1] != mark->last_byte) {
		while (!coder->bytes[--at]--)
			continue;
	}
}

void bit_coder_finish(struct bit_coder *coder)
{
	for (unsigned i = 0; i < BIT_CODER_END_SIZE; i++) {
		coder->range = LEAST_RANGE - 1;
		bit_coder_widen(coder, false);
	}
}

void bit_coder_start(struct bit_coder *coder, bool decoding, const void *bytes, size_t capacity)
{
	coder->decoding = decoding;
	coder->fast_mask = decoding ? 0 : MOST_EXPERIENCE;
	coder->bytes = (uint8_t *)(uintptr_t)bytes;
	coder->capacity = capacity;
	coder->size = coder->low = 0;
	if (decoding)
		bit_coder_finish(coder); /* which reads as many bytes */
	coder->range = UINT32_MAX;
}

APART bool code_bit_slowly(struct bit_coder *coder, chance *odds, bool value)
{
	unsigned of_one = *odds ? *odds : EVEN, experience = of_one & MOST_EXPERIENCE;
	unsigned rate = (experience + 3) / 2;

	of_one += experience < MOST_EXPERIENCE;
	return coder->decoding ? decode_bit(coder, odds, of_one, rate)
			       : encode_bit(coder, odds, of_one, rate, value);
}

APART bool code_bit(struct bit_coder *coder, chance *odds, bool value)
{
	return code_bit_inline(coder, odds, value);
}

APART unsigned code_tree(struct bit_coder *coder, uint32_t context, unsigned bits, unsigned value)
{
	chance *tree = coder->shared + (scatter(context) & coder->shared_mask);
	unsigned node = 1;

	for (unsigned mask = 1U << bits; mask >>= 1;) {
		if (code_bit_inline(coder, tree + node, value & mask))
			node += node + 1;
		else
			node += node;
	}
	return node - (1U << bits);
}

APART unsigned code_plain(struct bit_coder *coder, unsigned bits, unsigned value)
{
	coder->range >>= bits;
	if (coder->decoding)
		value = coder->low / coder->range;
	value &= (1U << bits) - 1;
	if (coder->decoding)
		coder->low -= value * coder->range;
	else if (__builtin_add_overflow(coder->low, value * coder->range, &coder->low))
		bit_coder_carry(coder);
	bit_coder_widen(coder, false);
	return value;
}

APART uint64_t code_size(struct bit_coder *coder, uint32_t context, uint64_t value)
{
	unsigned wanted = bit_length(value);
	unsigned length = code_tree(coder, context, 4, wanted < 15 ? wanted : 15);
	uint64_t result = 1;

	if (length == 15)
		length += code_tree(coder, ~context, 6, wanted - 15);
	if (!length || length > 64)
		return 0;
	for (unsigned left = length - 1; left;) {
		unsigned step = left < MOST_PLAIN_BITS ? left : MOST_PLAIN_BITS;

		left -= step;
		result = result << step | code_plain(coder, step, (unsigned)(value >> left));
	}
	return result;
}

uint64_t code_near(struct bit_coder *coder, uint32_t context, uint64_t base, uint64_t value)
{
	return base + unzigzag(code_size(coder, context, zigzag(value - base)));
}
