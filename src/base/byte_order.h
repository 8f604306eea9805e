/* Numbers in memory of either byte order, at any alignment. */
#ifndef BASE_BYTE_ORDER_H
#define BASE_BYTE_ORDER_H

#include <string.h>

#include "base/common.h"

/* Of the machine that this build runs on. Only device builds are ever big-endian. */
#define NATIVE_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* From this machine's order to that of perflet's files, or back. */
#define LITTLE_U16(value) ((uint16_t)(NATIVE_BIG_ENDIAN ? __builtin_bswap16(value) : (value)))
#define LITTLE_U32(value) ((uint32_t)(NATIVE_BIG_ENDIAN ? __builtin_bswap32(value) : (value)))
#define LITTLE_U64(value) ((uint64_t)(NATIVE_BIG_ENDIAN ? __builtin_bswap64(value) : (value)))

/* Where the `size` least significant bytes of a u64 start, in this machine's memory. */
#define LOW_BYTES_AT(size) (NATIVE_BIG_ENDIAN ? sizeof(uint64_t) - (size) : 0)

/* `size` is at most 8 bytes in both. */
inline uint64_t number_load(const void *from, size_t size, bool big_endian)
{
	const uint8_t *bytes = from;
	uint64_t value = 0;

	if (big_endian == NATIVE_BIG_ENDIAN) {
		memcpy((uint8_t *)&value + LOW_BYTES_AT(size), from, size);
		return value;
	}
	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

inline void number_store(void *to, size_t size, uint64_t value, bool big_endian)
{
	uint8_t *bytes = to;

	if (big_endian == NATIVE_BIG_ENDIAN) {
		memcpy(to, (const uint8_t *)&value + LOW_BYTES_AT(size), size);
		return;
	}
	for (size_t i = 0; i < size; i++, value >>= 8)
		bytes[big_endian ? size - 1 - i : i] = (uint8_t)value;
}

#endif
