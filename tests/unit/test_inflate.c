/* The decoder that unpacks a device build's constants, on what zlib writes. */
/* link: -lz */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <zlib.h>

#include <cmocka.h>

#include "base/compact/inflate.c" /* NOLINT(bugprone-suspicious-include) */

#define TRAILER_SIZE 4

static struct inflate_state work;

/* Rare and common bytes, long runs, and copies from up to the whole window away. */
static uint8_t *make_text(size_t size)
{
	uint8_t *text = malloc(size);

	for (size_t at = 0; at < size;) {
		uint64_t dice = hash_u64(hash_u64(at + size));
		size_t distance = 1 + (dice >> 8) % bit(dice >> 32 & 15) * 2;
		size_t length =
			dice % 8 || distance > at ? 0 : (dice >> 40) % bit((dice >> 60) % 10);

		for (; length && at < size - 1; length--, at++)
			text[at] = text[at - distance];
		text[at++] =
			(uint8_t)(__builtin_ctzll(dice >> 16 | bit(15)) * 16 + (dice >> 4 & 15));
	}
	return text;
}

/* The result is allocated to the byte, so that the sanitizer sees a read beyond it. */
static uint8_t *deflated(uint8_t *text, size_t size, int level, int strategy, size_t *packed_size)
{
	size_t room = 2 * size + 64;
	uint8_t *packed = calloc(1, room);
	z_stream stream = { .next_in = text,
			    .avail_in = (unsigned)size,
			    .next_out = packed,
			    .avail_out = (unsigned)room };

	assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, strategy), Z_OK);
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	*packed_size = stream.total_out + TRAILER_SIZE;
	deflateEnd(&stream);
	return realloc(packed, *packed_size);
}

static void check_each_kind_of_block(size_t size,
				     void (*check)(uint8_t *packed, size_t packed_size,
						   const uint8_t *text, uint8_t *out, size_t size))
{
	static const int ways[][2] = { { 0, Z_DEFAULT_STRATEGY },
				       { 9, Z_DEFAULT_STRATEGY },
				       { 9, Z_FIXED },
				       { 9, Z_HUFFMAN_ONLY },
				       { 9, Z_RLE } };
	uint8_t *text = make_text(size), *out = malloc(size);

	for (size_t i = 0, packed_size; i < COUNT_OF(ways); i++) {
		uint8_t *packed = deflated(text, size, ways[i][0], ways[i][1], &packed_size);

		check(packed, packed_size, text, memset(out, 0, size), size);
		free(packed);
	}
	free(text);
	free(out);
}

static void check_whole(uint8_t *packed, size_t packed_size, const uint8_t *text, uint8_t *out,
			size_t size)
{
	assert_true(inflate_exactly(&work, (struct bytes){ packed, packed_size }, out, size));
	assert_memory_equal(out, text, size);
	assert_false(
		inflate_exactly(&work, (struct bytes){ packed, packed_size }, out + 1, size - 1));
}

static void test_every_kind_of_block_gives_its_text_back(void **state)
{
	(void)state;
	for (size_t size = 1; size < 400000; size = size * 3 + 1)
		check_each_kind_of_block(size, check_whole);
}

static void check_damaged(uint8_t *packed, size_t packed_size, const uint8_t *text, uint8_t *out,
			  size_t size)
{
	(void)text;
	for (size_t at = 0; at < packed_size - TRAILER_SIZE; at++) {
		assert_false(inflate_exactly(&work, (struct bytes){ packed, at }, out, size));
		for (unsigned flipped = 1; flipped < 256; flipped <<= 1) {
			packed[at] ^= flipped;
			inflate_exactly(&work, (struct bytes){ packed, packed_size }, out, size);
			packed[at] ^= flipped;
		}
	}
}

static void test_cut_stream_is_refused_and_a_changed_one_stays_in_bounds(void **state)
{
	(void)state;
	check_each_kind_of_block(600, check_damaged);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_kind_of_block_gives_its_text_back),
		cmocka_unit_test(test_cut_stream_is_refused_and_a_changed_one_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
