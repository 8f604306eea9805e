#include "base/builder.h"

extern inline struct builder builder_over(void *data, size_t capacity);
extern inline bool builder_overflowed(const struct builder *out);
extern inline void *builder_reserve(struct builder *out, uint64_t size);
extern inline void builder_put(struct builder *out, const void *data, size_t size);
extern inline void builder_u8(struct builder *out, uint8_t value);
extern inline void builder_u16(struct builder *out, uint16_t value);
extern inline void builder_u32(struct builder *out, uint32_t value);
extern inline void builder_u64(struct builder *out, uint64_t value);

void builder_zeros(struct builder *out, uint64_t count)
{
	void *room = builder_reserve(out, count);

	if (room)
		memset(room, 0, count);
}

void builder_align(struct builder *out, size_t alignment)
{
	builder_zeros(out, align_up(out->size, alignment) - out->size);
}

void builder_string(struct builder *out, const char *text)
{
	builder_put(out, text, strlen(text) + 1);
}

void builder_varint(struct builder *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		builder_u8(out, (uint8_t)(value | 0x80));
	builder_u8(out, (uint8_t)value);
}
