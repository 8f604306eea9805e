#ifndef HOST_RESOLVE_STAGES_VARIABLES_INTEGER_H
#define HOST_RESOLVE_STAGES_VARIABLES_INTEGER_H

#include "base/byte_order.h"

/* The number in a target's bytes, or in the first eight of them. */
static inline uint64_t integer_of(struct bytes bytes, bool big_endian)
{
	return number_load(bytes.data, min_size(bytes.size, sizeof(uint64_t)), big_endian);
}

/* `width` bits, from 1 to 64, above the lowest `shift` bits of a number. */
static inline uint64_t integer_in(uint64_t value, unsigned shift, unsigned width, bool is_signed)
{
	uint64_t sign = bit(width - 1);

	value = (value >> shift) & (sign | (sign - 1));
	return is_signed ? (value ^ sign) - sign : value;
}

/* The bytes that a bit field touches. It starts `shift` bits, less than 8, into the first. */
static inline unsigned bit_field_size(unsigned shift, unsigned width)
{
	return (shift + width + 7) / 8;
}

/*
 * The bits of a number that are lower than a field of it. The number has `bits`, of which `shift`
 * come before the field in memory. Where it is big-endian, those are its highest.
 */
static inline unsigned bits_below(unsigned shift, unsigned width, unsigned bits, bool big_endian)
{
	return big_endian ? bits - shift - width : shift;
}

#endif
