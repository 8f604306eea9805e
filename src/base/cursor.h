/*
 * A bounds-checked reader. A read past the end gives zeros and is remembered, so a parser reads
 * straight down and checks cursor_overran() once.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <string.h>

#include "base/byte_order.h"

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overran;
	bool big_endian;
};

/* For data in this machine's byte order, as records in memory are. */
inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .next = data, .left = size, .big_endian = NATIVE_BIG_ENDIAN };
}

/* For a file, and for what a target wrote in its own order: a stack dump, a tracepoint. */
inline struct cursor cursor_in_order(const void *data, size_t size, bool big_endian)
{
	return (struct cursor){ .next = data, .left = size, .big_endian = big_endian };
}

static inline struct cursor cursor_little(const void *data, size_t size)
{
	return cursor_in_order(data, size, false);
}

inline bool cursor_overran(const struct cursor *in)
{
	return in->overran;
}

/* Marks the input as bad, for a reason of the caller's. */
inline void cursor_spoil(struct cursor *in)
{
	in->overran = true;
	in->left = 0;
}

/* Steps over `size` bytes and returns where they start, or NULL. */
inline const void *cursor_take(struct cursor *in, uint64_t size)
{
	const uint8_t *start = in->next;

	if (size > in->left) {
		cursor_spoil(in);
		return NULL;
	}
	if (size)
		in->next += size;
	in->left -= size;
	return start;
}

inline struct bytes cursor_bytes(struct cursor *in, uint64_t size)
{
	const uint8_t *data = cursor_take(in, size);

	return (struct bytes){ data, data ? (size_t)size : 0 };
}

inline struct bytes cursor_rest(struct cursor *in)
{
	return cursor_bytes(in, in->left);
}

/* Copies `size` bytes out, or zeros. */
inline void cursor_copy(struct cursor *in, void *out, size_t size)
{
	const void *data = cursor_take(in, size);

	if (data)
		memcpy(out, data, size);
	else
		memset(out, 0, size);
}

/* Of at most 8 bytes. */
inline uint64_t cursor_number(struct cursor *in, size_t size)
{
	const void *data = cursor_take(in, size);

	return data ? number_load(data, size, in->big_endian) : 0;
}

inline uint8_t cursor_u8(struct cursor *in)
{
	return (uint8_t)cursor_number(in, 1);
}

inline uint16_t cursor_u16(struct cursor *in)
{
	return (uint16_t)cursor_number(in, 2);
}

inline uint32_t cursor_u32(struct cursor *in)
{
	return (uint32_t)cursor_number(in, 4);
}

inline uint64_t cursor_u64(struct cursor *in)
{
	return cursor_number(in, 8);
}

/* cursor_take() of `count` items, safe against overflow. */
const void *cursor_array(struct cursor *in, uint64_t count, size_t item_size);

/* Takes `size` bytes and the padding that rounds them up to `alignment`. */
struct bytes cursor_padded(struct cursor *in, uint32_t size, size_t alignment);

/* Takes a NUL-terminated string. Gives "" on an overrun. */
const char *cursor_string(struct cursor *in);

/* LEB128, as in DWARF and protocol buffers. */
uint64_t cursor_varint(struct cursor *in);
int64_t cursor_signed_varint(struct cursor *in);

#endif
