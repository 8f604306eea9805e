#include "base/cursor.h"

extern inline struct cursor cursor_over(const void *data, size_t size);
extern inline struct cursor cursor_in_order(const void *data, size_t size, bool big_endian);
extern inline bool cursor_overran(const struct cursor *in);
extern inline void cursor_spoil(struct cursor *in);
extern inline const void *cursor_take(struct cursor *in, uint64_t size);
extern inline struct bytes cursor_bytes(struct cursor *in, uint64_t size);
extern inline struct bytes cursor_rest(struct cursor *in);
extern inline void cursor_copy(struct cursor *in, void *out, size_t size);
extern inline uint64_t cursor_number(struct cursor *in, size_t size);
extern inline uint8_t cursor_u8(struct cursor *in);
extern inline uint16_t cursor_u16(struct cursor *in);
extern inline uint32_t cursor_u32(struct cursor *in);
extern inline uint64_t cursor_u64(struct cursor *in);

const void *cursor_array(struct cursor *in, uint64_t count, size_t item_size)
{
	uint64_t size;

	if (__builtin_mul_overflow(count, (uint64_t)item_size, &size))
		size = UINT64_MAX;
	return cursor_take(in, size);
}

struct bytes cursor_padded(struct cursor *in, uint32_t size, size_t alignment)
{
	struct bytes taken = cursor_bytes(in, size);

	cursor_take(in, align_up(size, alignment) - size);
	return taken;
}

const char *cursor_string(struct cursor *in)
{
	const uint8_t *end = in->left ? memchr(in->next, 0, in->left) : NULL;

	if (!end) {
		cursor_spoil(in);
		return "";
	}
	return cursor_take(in, (size_t)(end - in->next) + 1);
}

static uint64_t read_varint(struct cursor *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(in);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_spoil(in);
	return 0;
}

uint64_t cursor_varint(struct cursor *in)
{
	return read_varint(in, false);
}

int64_t cursor_signed_varint(struct cursor *in)
{
	return (int64_t)read_varint(in, true);
}
