#include "format/codec/lean/bit_coder.h"

#include "format/codec/numbers.h"

#define CHANCE_BITS 13
#define EXPERIENCE_BITS 3
#define MOST_EXPERIENCE ((1 << EXPERIENCE_BITS) - 1)

#define FULL_RANGE (1U << 24)
#define LEAST_RANGE (1U << 16)

static void shift(struct bit_coder *coder)
{
	size_t at = coder->size++;

	if (at >= coder->capacity)
		coder->input <<= 8;
	else if (coder->decoding)
		coder->input = coder->input << 8 | coder->bytes[at];
	else
		coder->bytes[at] = (uint8_t)(coder->low >> 24);
	coder->low <<= 8;
	coder->range <<= 8;
}

void bit_coder_finish(struct bit_coder *coder)
{
	for (unsigned i = 0; i < BIT_CODER_END_SIZE; i++)
		shift(coder);
}

void bit_coder_start(struct bit_coder *coder, bool decoding, const void *bytes, size_t capacity)
{
	coder->decoding = decoding;
	coder->bytes = (uint8_t *)(uintptr_t)bytes;
	coder->capacity = capacity;
	coder->size = coder->low = 0;
	if (decoding)
		bit_coder_finish(coder); /* which reads as many bytes */
	coder->range = UINT32_MAX;
}

/* No carry can reach a byte that has left: a range that straddles two top bytes is cut short. */
static __attribute__((noinline)) void widen(struct bit_coder *coder)
{
	while (coder->range < FULL_RANGE) {
		if ((coder->low ^ (coder->low + coder->range - 1)) >= FULL_RANGE) {
			if (coder->range >= LEAST_RANGE)
				return;
			coder->range = -coder->low & (LEAST_RANGE - 1);
		}
		shift(coder);
	}
}

bool code_bit(struct bit_coder *coder, chance *odds, bool value)
{
	/* By experience: how many bits smaller than its error the change to the odds is. */
	static const uint8_t rates[MOST_EXPERIENCE + 1] = { 1, 2, 2, 3, 3, 4, 4, 5 };
	unsigned experience = *odds & MOST_EXPERIENCE;
	uint32_t of_one = (uint32_t)(*odds - INT16_MIN) >> EXPERIENCE_BITS;
	uint32_t bound = (coder->range >> CHANCE_BITS) * of_one;

	if (coder->decoding)
		value = coder->input - coder->low < bound;
	if (value) {
		coder->range = bound;
		of_one += ((1U << CHANCE_BITS) - of_one) >> rates[experience];
	} else {
		coder->low += bound;
		coder->range -= bound;
		of_one -= of_one >> rates[experience];
	}
	experience += experience < MOST_EXPERIENCE;
	*odds = (chance)((int32_t)(of_one << EXPERIENCE_BITS | experience) + INT16_MIN);
	if (coder->range < FULL_RANGE)
		widen(coder);
	return value;
}

unsigned code_tree(struct bit_coder *coder, uint32_t context, unsigned bits, unsigned value)
{
	unsigned node = 1;

	context = scatter(context);
	for (unsigned left = bits; left--;)
		node += node + code_bit(coder,
					&coder->shared[(context + node) & coder->shared_mask],
					value >> left & 1);
	return node - (1U << bits);
}

/* Up to 8 bits, all values being equally likely. */
static unsigned code_plain(struct bit_coder *coder, unsigned bits, unsigned value)
{
	coder->range >>= bits;
	if (coder->decoding)
		value = (coder->input - coder->low) / coder->range;
	value &= (1U << bits) - 1;
	coder->low += value * coder->range;
	widen(coder);
	return value;
}

uint64_t code_size(struct bit_coder *coder, uint32_t context, unsigned learned, uint64_t value)
{
	unsigned wanted = bit_length(value);
	unsigned length = code_tree(coder, context, 4, wanted < 15 ? wanted : 15);

	if (length == 15)
		length += code_tree(coder, ~context, 6, wanted - 15);
	if (length < 2 || length > 64)
		return length;

	unsigned left = length - 1;
	unsigned step = left < learned ? left : learned;
	uint64_t result = 1U << step;

	left -= step;
	result |= code_tree(coder, context + (length << 16), step, (unsigned)(value >> left));
	for (; left; result = result << step | code_plain(coder, step, (unsigned)(value >> left))) {
		step = left < 8 ? left : 8;
		left -= step;
	}
	return result;
}

uint64_t code_near(struct bit_coder *coder, uint32_t context, uint64_t base, uint64_t value)
{
	return base + unzigzag(code_size(coder, context, 1, zigzag(value - base)));
}
