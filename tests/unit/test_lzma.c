/* The decoder that unpacks a device build's code, on what liblzma writes. */
/* link: -llzma */
#include <lzma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/packed/calls.h"
#include "base/packed/lzma.c"

void restore_x86(void *code, size_t size), restore_thumb(void *code, size_t size),
	restore_arm(void *code, size_t size);

#define calls_restore restore_x86
#include "base/packed/calls.anyx86.c"
#undef calls_restore
#define calls_restore restore_thumb
#include "base/packed/calls.arm.c"
#undef calls_restore
#define calls_restore restore_arm
#include "base/packed/calls.armv5.c"
/* NOLINTEND(bugprone-suspicious-include) */

/* Copies from near and far, some from a distance of late, and many bytes that look like calls. */
static uint8_t *make_code(size_t size)
{
	static const uint8_t common[] = { 0xe8, 0xe9, 0, 0xff, 0xeb, 0xf0, 0xf8, 0xfe };
	uint8_t *code = malloc(size);

	for (size_t at = 0; at < size;) {
		uint64_t dice = hash_u64(hash_u64(at + size));
		size_t distance = 1 + (dice >> 8) % bit((dice >> 32) % 19);
		size_t length =
			dice % 8 || distance > at ? 0 : (dice >> 40) % bit((dice >> 60) % 10);

		for (; length && at < size - 1; length--, at++)
			code[at] = code[at - distance];
		code[at++] = dice & 48 ? common[dice >> 20 & 7] : (uint8_t)(dice >> 24);
	}
	return code;
}

/* The result is allocated to the byte, so that the sanitizer sees a read beyond it. */
static struct bytes compressed(const uint8_t *code, size_t size, lzma_vli filter,
			       unsigned position_bits)
{
	lzma_options_lzma options;
	const lzma_filter filters[] = { { filter, NULL },
					{ LZMA_FILTER_LZMA1, &options },
					{ LZMA_VLI_UNKNOWN, NULL } };
	size_t room = 2 * size + 64, used = 0;
	uint8_t *packed = malloc(room);

	lzma_lzma_preset(&options, 6);
	options.dict_size = 1 << 20;
	options.lc = LZMA_CONTEXT_BITS;
	options.lp = options.pb = position_bits;
	assert_int_equal(
		lzma_raw_buffer_encode(filters + !filter, NULL, code, size, packed, &used, room),
		LZMA_OK);
	return (struct bytes){ realloc(packed, used), used };
}

static bool decode(struct bytes packed, unsigned position_bits, uint8_t *out, size_t size)
{
	static struct lzma_state work;

	return lzma_decode_start(&work, packed, position_bits, out, size);
}

static void test_any_start_of_a_stream_comes_back_and_no_more_than_it_has(void **state)
{
	(void)state;
	for (size_t size = 1, round = 0; size < 300000; size = size * 3 + 1, round++) {
		uint8_t *code = make_code(size), *out = malloc(size + 1);
		struct bytes packed = compressed(code, size, 0, round % 3);

		assert_false(decode(packed, round % 3, out, size + 1));
		for (size_t part = size; part; part /= 3) {
			uint8_t *start = out + size + 1 - part;

			assert_true(decode(packed, round % 3, memset(start, 0, part), part));
			assert_memory_equal(start, code, part);
		}
		free((void *)packed.data);
		free(code);
		free(out);
	}
}

static void check_filter(lzma_vli filter, void (*restore)(void *, size_t))
{
	enum {
		SIZE = 200000
	};
	uint8_t *code = make_code(SIZE), *out = malloc(SIZE);
	struct bytes packed = compressed(code, SIZE, filter, 0);

	assert_true(decode(packed, 0, out, SIZE));
	assert_memory_not_equal(out, code, SIZE);
	restore(out, SIZE);
	assert_memory_equal(out, code, SIZE);
	free((void *)packed.data);
	free(code);
	free(out);
}

static void test_each_filter_of_calls_is_undone(void **state)
{
	(void)state;
	check_filter(LZMA_FILTER_X86, restore_x86);
	check_filter(LZMA_FILTER_ARMTHUMB, restore_thumb);
	check_filter(LZMA_FILTER_ARM, restore_arm);
}

static void test_cut_stream_is_refused_and_a_changed_one_stays_in_bounds(void **state)
{
	enum {
		SIZE = 600,
		END_SIZE = 12 /* the mark of the end is never read */
	};
	uint8_t *code = make_code(SIZE), *out = malloc(SIZE);
	struct bytes packed = compressed(code, SIZE, 0, 2);
	uint8_t *bytes = (uint8_t *)packed.data;

	(void)state;
	assert_false(decode(packed, 3, out, SIZE));
	for (size_t at = 0; at < packed.size - END_SIZE; at++) {
		assert_false(decode((struct bytes){ bytes, at }, 2, out, SIZE));
		for (unsigned flipped = 1; flipped < 256; flipped <<= 1) {
			bytes[at] ^= flipped;
			decode(packed, 2, out, SIZE);
			bytes[at] ^= flipped;
		}
	}
	free(bytes);
	free(code);
	free(out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_start_of_a_stream_comes_back_and_no_more_than_it_has),
		cmocka_unit_test(test_each_filter_of_calls_is_undone),
		cmocka_unit_test(test_cut_stream_is_refused_and_a_changed_one_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
