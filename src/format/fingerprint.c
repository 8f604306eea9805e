#include "format/fingerprint.h"

#include "base/cursor.h"

static uint64_t stir(uint64_t state, uint64_t word)
{
	state ^= word;
	state = (state ^ state >> 32) * 0x9e3779b97f4a7c15;
	return state ^ state >> 29;
}

uint64_t fingerprint_bytes(const void *data, size_t size)
{
	struct cursor in = cursor_little(data, size);
	uint64_t state = size;
	uint64_t rest = 0;

	while (in.left >= 8)
		state = stir(state, cursor_u64(&in));
	while (in.left)
		rest = rest << 8 | cursor_u8(&in);
	return stir(state, rest);
}

uint64_t fingerprint_add_piece(uint64_t fingerprint, const void *piece, size_t size)
{
	return stir(fingerprint, fingerprint_bytes(piece, size));
}
