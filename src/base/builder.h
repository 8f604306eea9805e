/*
 * The cursor's twin: writes into a fixed buffer, numbers in this machine's byte order. What does
 * not fit is dropped and remembered, so a writer checks builder_overflowed() once.
 */
#ifndef BASE_BUILDER_H
#define BASE_BUILDER_H

#include <string.h>

#include "base/byte_order.h"

struct builder {
	uint8_t *data;
	size_t size; /* written so far */
	size_t capacity;
	bool overflowed;
};

inline struct builder builder_over(void *data, size_t capacity)
{
	return (struct builder){ .data = data, .capacity = capacity };
}

inline bool builder_overflowed(const struct builder *out)
{
	return out->overflowed;
}

/* Returns room for `size` bytes that the caller fills, or NULL. */
inline void *builder_reserve(struct builder *out, uint64_t size)
{
	if (size > out->capacity - out->size) {
		out->overflowed = true;
		return NULL;
	}
	out->size += size;
	return out->data + out->size - size;
}

inline void builder_put(struct builder *out, const void *data, size_t size)
{
	void *room = builder_reserve(out, size);

	if (room && size)
		memcpy(room, data, size);
}

inline void builder_u8(struct builder *out, uint8_t value)
{
	builder_put(out, &value, sizeof(value));
}

inline void builder_u16(struct builder *out, uint16_t value)
{
	builder_put(out, &value, sizeof(value));
}

inline void builder_u32(struct builder *out, uint32_t value)
{
	builder_put(out, &value, sizeof(value));
}

inline void builder_u64(struct builder *out, uint64_t value)
{
	builder_put(out, &value, sizeof(value));
}

void builder_zeros(struct builder *out, uint64_t count);

/* Pads with zeros to a multiple of `alignment`, a power of two. */
void builder_align(struct builder *out, size_t alignment);

/* Writes the text and its NUL. */
void builder_string(struct builder *out, const char *text);

/* Unsigned LEB128. */
void builder_varint(struct builder *out, uint64_t value);

#endif
