/* Numbers in memory of either byte order, at any alignment. */
#ifndef BASE_BYTE_ORDER_H
#define BASE_BYTE_ORDER_H

#include <string.h>

#include "base/common.h"

/* Of the machine that this build runs on. Only device builds are ever big-endian. */
#define NATIVE_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* `size` is at most 8 bytes in both. */
inline uint64_t number_load(const void *from, size_t size, bool big_endian)
{
	const uint8_t *bytes = from;
	uint64_t value = 0;

	if (!NATIVE_BIG_ENDIAN && !big_endian) {
		memcpy(&value, from, size);
		return value;
	}
	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

inline void number_store(void *to, size_t size, uint64_t value, bool big_endian)
{
	uint8_t *bytes = to;

	if (!NATIVE_BIG_ENDIAN && !big_endian) {
		memcpy(to, &value, size);
		return;
	}
	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[big_endian ? size - 1 - i : i] = (uint8_t)value;
}

#endif
