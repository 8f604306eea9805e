#include <setjmp.h>
#include <stdarg.h>

#include "format/codec/bytes_coder.h"
#include "format/container/chunk.h"
#include "support/made_stream.h"

#undef fail
#include <cmocka.h>

#define SEGMENTS 3
#define BATCHES 2 /* in a segment */
#define SAMPLES 3 /* in a batch */
#define ALL_SAMPLES (SEGMENTS * BATCHES * SAMPLES)

/* Each batch is a metadata chunk and then a samples chunk. */
static int make_recording(void **state)
{
	struct made_stream *made = *state = made_create(
		1, encoder_least_memory(&(struct encoder_plan){ .dump_size = 256 }), 256);

	made_begin(made);
	for (unsigned batch = 0; batch < SEGMENTS * BATCHES; batch++) {
		if (batch % BATCHES == 0)
			encoder_start_segment(made->encoder);
		made_put_record(made, PERF_RECORD_MMAP2, 24);
		for (unsigned i = 0; i < SAMPLES; i++)
			made_put_profile_sample(made, 8, 256);
		made_put_record(made, PERF_RECORD_SWITCH, 8);
		made_seal(made);
	}
	return 0;
}

static int free_recording(void **state)
{
	made_free(*state);
	return 0;
}

static void test_cut_file_keeps_every_whole_chunk(void **state)
{
	const struct made_stream *made = *state;
	size_t writes = 0;

	for (size_t size = 0; size <= made->file.count; size++) {
		struct read_back back =
			made_read(made, (struct bytes){ made->file.items, size }, 100);

		writes += size == made->write_ends.items[writes];
		assert_int_equal(back.opened, size >= RECORDING_PREAMBLE_SIZE);
		assert_int_equal(back.samples, writes ? (writes - 1) / 2 * SAMPLES : 0);
		assert_int_equal(back.damaged_bytes, 0);
	}
}

static void test_any_one_damaged_byte_is_mended_and_reported(void **state)
{
	struct made_stream *made = *state;

	for (size_t at = 0; at < made->file.count; at++) {
		uint8_t error = (uint8_t)(1 + made_random(made) % 255);

		made->file.items[at] ^= error;

		struct read_back back = made_read(made, made_file(made), SIZE_MAX);

		made->file.items[at] ^= error;
		assert_int_equal(back.records, made->records.count);
		assert_in_range(back.damaged_bytes, 1, RECORDING_PREAMBLE_SIZE);
	}
}

/* made_read() fails on any record that was not written. */
static void test_burst_or_gap_costs_at_most_a_segment(void **state)
{
	struct made_stream *made = *state;
	size_t size = made->file.count;
	size_t last_chunk = made->write_ends.items[made->write_ends.count - 2];

	for (size_t at = made->write_ends.items[0]; at + 4 < last_chunk; at += 3) {
		uint8_t *copy = heap_copy(made->file.items, size);
		size_t gap = at % 2 * 4;

		if (gap)
			memmove(copy + at, copy + at + gap, size - at - gap);
		else
			made_noise(made, copy + at, 4);

		struct read_back back =
			made_read(made, (struct bytes){ copy, size - gap }, SIZE_MAX);

		assert_true(back.samples >= ALL_SAMPLES - BATCHES * SAMPLES);
		assert_true(back.damaged_bytes > 0);
		free(copy);
	}
}

static void test_repeated_chunks_and_another_recording_add_nothing(void **state)
{
	const struct made_stream *made = *state;
	struct made_stream *other = made_create(
		2, encoder_least_memory(&(struct encoder_plan){ .dump_size = 256 }), 256);
	size_t size = made->file.count;
	size_t first = made->write_ends.items[0];

	made_begin(other);
	made_put_profile_sample(other, 8, 256);
	made_seal(other);

	struct builder file = builder_over(heap_zeroed(3, size), 3 * size);

	builder_put(&file, made->file.items, made->write_ends.items[4]);
	builder_put(&file, made->file.items + first, size - first);
	builder_put(&file, other->file.items, other->file.count);
	assert_int_equal(made_read(made, (struct bytes){ file.data, file.size }, SIZE_MAX).records,
			 made->records.count);
	free(file.data);
	made_free(other);
}

static void test_reader_waits_for_no_byte_after_a_chunk(void **state)
{
	const struct made_stream *made = *state;
	struct bytes file = { made->file.items, made->write_ends.items[3] - 1 };

	assert_int_equal(made_read(made, file, 1).asked_for, made->write_ends.items[2]);
}

static void test_checksum_is_crc_64_xz(void **state)
{
	(void)state;
	assert_true(checksum(0, "123456789", 9) == 0x995dc9bbdf1939fa);
}

static void fill_with_records(struct made_stream *made, uint8_t *data, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint64_t word = made_word(made, 8);
		size_t distance = at ? 1 + made_random(made) % at : 0;
		size_t length = made_random(made) % (word % 2 ? 400 : 9);

		for (size_t i = 0; i < length && at < size; i++, at++)
			data[at] = word % 2 && distance ? data[at - distance]
							: (uint8_t)(word >> i % 8 * 8);
	}
}

static void test_compressed_records_come_back_and_damaged_ones_do_no_harm(void **state)
{
	struct bytes_coder *work = HEAP_NEW(struct bytes_coder);
	struct made_stream *made = *state;

	for (size_t size = 1; size < 200000; size += 1 + size / 5) {
		uint8_t *data = heap_zeroed(size, 1);
		uint8_t *back = heap_zeroed(size, 1);
		uint8_t *packed = heap_zeroed(size + 64, 1);

		fill_with_records(made, data, size);

		struct bytes result = { packed, bytes_compress(work, (struct bytes){ data, size },
							       packed, size + 64) };

		assert_in_range(result.size, 1, size > 5000 ? size / 4 : size + 64);
		assert_true(bytes_expand(work, result, back, size));
		assert_memory_equal(data, back, size);
		assert_false(
			bytes_expand(work, (struct bytes){ packed, result.size - 4 }, back, size));
		made_noise(made, packed + made_random(made) % result.size, 1);
		bytes_expand(work, result, back, size);
		assert_int_equal(
			bytes_compress(work, (struct bytes){ data, size }, packed, result.size - 1),
			0);
		free(data);
		free(back);
		free(packed);
	}
	free(work);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_cut_file_keeps_every_whole_chunk),
		cmocka_unit_test(test_any_one_damaged_byte_is_mended_and_reported),
		cmocka_unit_test(test_burst_or_gap_costs_at_most_a_segment),
		cmocka_unit_test(test_repeated_chunks_and_another_recording_add_nothing),
		cmocka_unit_test(test_reader_waits_for_no_byte_after_a_chunk),
		cmocka_unit_test(test_checksum_is_crc_64_xz),
		cmocka_unit_test(test_compressed_records_come_back_and_damaged_ones_do_no_harm),
	};

	return cmocka_run_group_tests(tests, make_recording, free_recording);
}
