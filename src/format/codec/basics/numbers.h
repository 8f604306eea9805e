/* How both coders look at a number. */
#ifndef FORMAT_CODEC_BASICS_NUMBERS_H
#define FORMAT_CODEC_BASICS_NUMBERS_H

#include "base/common.h"

/* Copies of a constant size become plain loads and stores. `size` is 4 or 8. */
static inline uint64_t load_word(const uint8_t *from, size_t size)
{
	uint64_t wide;
	uint32_t narrow;

	if (size == sizeof(wide)) {
		__builtin_memcpy(&wide, from, sizeof(wide));
		return wide;
	}
	__builtin_memcpy(&narrow, from, sizeof(narrow));
	return narrow;
}

static inline void store_word(uint8_t *to, size_t size, uint64_t value)
{
	uint32_t narrow = (uint32_t)value;

	if (size == sizeof(value))
		__builtin_memcpy(to, &value, sizeof(value));
	else
		__builtin_memcpy(to, &narrow, sizeof(narrow));
}

static inline unsigned bit_length(uint64_t value)
{
	return 64 - (unsigned)__builtin_clzll(value | 1) - !value;
}

/* Small differences of either sign become small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

#endif
