#include "host/module/image/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/heap.h"

enum {
	COMPRESSED_ZLIB = 1,
	COMPRESSED_ZSTD = 2
};

/*
 * The highest believable ratio of compression. Deflate cannot exceed it, and real sections come
 * nowhere near it with any method.
 */
#define MAX_RATIO 1100

static uint64_t size_limit(struct bytes input)
{
	return min_u64((uint64_t)input.size * MAX_RATIO + MIB, SIZE_MAX / 2);
}

static bool run_zlib(struct bytes input, struct inflated out)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool done = state && libdeflate_zlib_decompress(state, input.data, input.size, out.data,
							out.size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(state);
	return done;
}

bool inflate_into(const struct deflated *section, struct inflated out)
{
	struct bytes input = section->input;

	if (section->method == COMPRESSED_ZSTD)
		return ZSTD_decompress(out.data, out.size, input.data, input.size) == out.size;
	return section->method == COMPRESSED_ZLIB && run_zlib(input, out);
}

/* The size is the file's claim, so failing to get it must not end the program. */
struct inflated inflate_room(const struct deflated *section)
{
	uint64_t size = section->size;
	void *data;

	if (!size || !section->input.size || size > size_limit(section->input))
		return (struct inflated){ 0 };
	data = malloc(size);
	return (struct inflated){ data, data ? size : 0 };
}

static struct inflated inflate_exactly(struct deflated section)
{
	struct inflated out = inflate_room(&section);

	if (out.data && inflate_into(&section, out))
		return out;
	free(out.data);
	return (struct inflated){ 0 };
}

struct deflated deflated_section(struct cursor section, unsigned word_size)
{
	uint32_t method = cursor_u32(&section);

	cursor_take(&section, word_size - sizeof(method)); /* padding */

	uint64_t size = cursor_number(&section, word_size);

	cursor_take(&section, word_size); /* the alignment */
	return (struct deflated){ method, size, cursor_rest(&section) };
}

struct inflated inflate_section(struct cursor section, unsigned word_size)
{
	return inflate_exactly(deflated_section(section, word_size));
}

struct inflated inflate_gnu_section(struct bytes section)
{
	struct cursor in = cursor_in_order(section.data, section.size, true);
	const char *magic = cursor_take(&in, 4);
	uint64_t size = cursor_u64(&in);

	if (!magic || memcmp(magic, "ZLIB", 4) != 0)
		return (struct inflated){ 0 };
	return inflate_exactly((struct deflated){ COMPRESSED_ZLIB, size, cursor_rest(&in) });
}

struct inflated inflate_xz(struct bytes stream)
{
	lzma_stream xz = LZMA_STREAM_INIT;
	VECTOR(uint8_t) out = { 0 };
	lzma_ret status = lzma_stream_decoder(&xz, 256 * MIB, 0);

	xz.next_in = stream.data;
	xz.avail_in = stream.size;
	while (status == LZMA_OK && out.count < min_u64(size_limit(stream), GIB)) {
		VECTOR_RESERVE(&out, out.count + 65536);
		xz.next_out = out.items + out.count;
		xz.avail_out = out.capacity - out.count;
		status = lzma_code(&xz, LZMA_FINISH);
		out.count = out.capacity - xz.avail_out;
	}
	lzma_end(&xz);
	if (status == LZMA_STREAM_END)
		return (struct inflated){ out.items, out.count };
	free(out.items);
	return (struct inflated){ 0 };
}
