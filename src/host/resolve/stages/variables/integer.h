#ifndef HOST_RESOLVE_STAGES_VARIABLES_INTEGER_H
#define HOST_RESOLVE_STAGES_VARIABLES_INTEGER_H

#include <string.h>

#include "base/common.h"

/* `width` bits, from 1 to 64, that start `shift` bits into little-endian bytes. */
static inline uint64_t integer_in(struct bytes bytes, unsigned shift, unsigned width,
				  bool is_signed)
{
	uint64_t value = 0;
	uint64_t sign = bit(width - 1);

	memcpy(&value, bytes.data, min_u64(bytes.size, sizeof(value)));
	value = (value >> shift) & (sign | (sign - 1));
	return is_signed ? (value ^ sign) - sign : value;
}

#endif
