#include <setjmp.h>
#include <stdarg.h>

#include "arch/compare.h"
#include "format/codec/batch.h"
#include "format/codec/decoder.h"
#include "format/codec/lean/lean_coder.h"
#include "support/made_stream.h"

#undef fail
#include <cmocka.h>

static void assert_all_comes_back(struct made_stream *made)
{
	struct read_back back;

	made_seal(made);
	back = made_read(made, made_file(made), SIZE_MAX);
	assert_int_equal(back.records, made->records.count);
	assert_int_equal(back.damaged_bytes, 0);
}

static struct sample_layout random_layout(struct made_stream *made)
{
	return (struct sample_layout){
		.sample_type = made_random(made) & (bit(26) - 1),
		.read_format = made_random(made) & 31,
		.branch_sample_type = made_random(made) & (bit(20) - 1),
		.user_registers = made_random(made) >> made_random(made) % 64,
		.interrupt_registers = made_random(made) >> made_random(made) % 64,
	};
}

/* Every field that the layout has is filled from a pool of words, which changes slowly. */
static void put_random_sample(struct made_stream *made, uint32_t event,
			      const struct sample_layout *layout, uint64_t *pool)
{
	uint64_t scalars[sizeof(struct sample) / 8];
	uint64_t read[16] = { 2 };
	size_t value_words =
		1 + count_bits(layout->read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	struct sample sample;

	for (size_t i = 0; i < COUNT_OF(scalars); i++) {
		scalars[i] = made_word(made, 8);
		pool[made_random(made) % 512] = made_word(made, 8);
	}
	memcpy(&sample, scalars, sizeof(sample));
	memcpy(read + 1, pool, sizeof(read) - 8);
	sample.read = (struct bytes){
		(void *)read,
		8 * (count_bits(layout->read_format & 3) +
		     (layout->read_format & PERF_FORMAT_GROUP ? 1 + 2 * value_words : value_words))
	};
	sample.callchain = pool + made_random(made) % 4;
	sample.callchain_count = made_random(made) % 90;
	sample.raw = (struct bytes){ (void *)(pool + 100), made_random(made) % 12 * 8 + 4 };
	sample.branches = (void *)(pool + 120);
	sample.branch_count = made_random(made) % 17;
	sample.branch_counters = (struct bytes){ (void *)pool, layout->branch_sample_type & bit(19)
								       ? 8 * sample.branch_count
								       : 0 };
	sample.user = (struct sample_registers){ made_random(made) % 3, layout->user_registers,
						 pool + 200 };
	sample.user.mask *= sample.user.abi != 0;
	for (size_t i = 200; i < 216 && made_random(made) % 8; i++)
		pool[i] &= ~(uint64_t)7;
	sample.interrupt = (struct sample_registers){ made_random(made) % 3,
						      layout->interrupt_registers, pool + 220 };
	sample.interrupt.mask *= sample.interrupt.abi != 0;
	sample.stack_room = made_random(made) % 3 * 1024;
	sample.stack = (struct bytes){ (void *)(pool + 256),
				       min_u64(made_random(made) % 1500 * 2, sample.stack_room) };
	sample.aux = (struct bytes){ (void *)(pool + 300), made_random(made) % 5 * 8 };
	sample.rest = (struct bytes){ (void *)(pool + 310), made_random(made) % 2 * 16 };
	made_put_sample(made, event, layout, &sample);
	/* As a recorder has it: parsed from the kernel's record. */
	assert_true(sample_parse(layout, made->records.items[made->records.count - 1], &sample));
	made_put_sample(made, event, layout, &sample);
}

static void put_random_record(struct made_stream *made)
{
	static const uint32_t types[] = { PERF_RECORD_MMAP2, PERF_RECORD_SWITCH, RECORD_ROUND,
					  RECORD_AUX_DATA, 5000 };

	made_put_record(made, types[made_random(made) % COUNT_OF(types)],
			made_random(made) % 2 * (made_random(made) % 99));
}

static void test_any_layout_comes_back_bit_for_bit_and_in_order(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct made_stream *made = made_create(
			seed,
			encoder_least_memory(&(struct encoder_plan){ .dump_size = 2048 }) +
				seed % 3 * 300 * KIB,
			2048);
		struct sample_layout layouts[70];
		uint64_t pool[512] = { 0 };

		for (size_t i = 0; i < COUNT_OF(layouts); i++) {
			layouts[i] = random_layout(made);
			/* Some have what the lean coder needs, and some of those nothing else. */
			layouts[i].sample_type &= i % 3 == 0 ? LEAN_TYPE : UINT64_MAX;
			layouts[i].sample_type |= i % 3 < 2 ? LEAN_NEEDED_TYPE : 0;
			layouts[i].user_registers |= i % 3 < 2 ? 0x180 : 0;
		}
		if (seed % 4 == 0)
			encoder_set_arch(made->encoder, NULL);
		made_begin(made);
		for (unsigned i = 0; i < 500; i++) {
			uint32_t event =
				(uint32_t)(made_random(made) % (seed % 2 ? 3 : COUNT_OF(layouts)));

			put_random_sample(made, event * 14, &layouts[event], pool);
			while (made_random(made) % 3 == 0)
				put_random_record(made);
			packer_hurry(made->packer, i / 100 % 2);
			encoder_hurry(made->encoder, i / 30 % 2);
			if (made_random(made) % 60 == 0)
				made_seal(made);
			if (!encoder_batch_size(made->encoder) && made_random(made) % 3 == 0)
				encoder_start_segment(made->encoder);
		}
		assert_all_comes_back(made);
		made_free(made);
	}
}

static void test_unchanged_stack_costs_nothing_at_either_word_size(void **state)
{
	(void)state;
	for (unsigned word_size = 4; word_size <= 8; word_size += 4) {
		struct made_stream *made = made_create(word_size, 1000 * KIB, 32768);
		size_t first_size;

		made_noise(made, made->stacks, sizeof(made->stacks));
		made_begin(made);
		for (unsigned i = 0; i < 100; i++)
			made_put_profile_sample(made, word_size, 32768);
		made_seal(made);
		first_size = made->file.count;
		for (unsigned i = 0; i < 500; i++)
			made_put_profile_sample(made, word_size, 32768);
		assert_all_comes_back(made);
		/* Eight words and three registers change: less than those alone take. */
		assert_true(made->file.count - first_size < (size_t)500 * 11 * word_size);
		made_free(made);
	}
}

static void test_largest_records_of_noise_survive(void **state)
{
	const struct sample_layout layout = { .sample_type = PERF_SAMPLE_STACK_USER };
	struct made_stream *made =
		made_create(3, encoder_least_memory(&(struct encoder_plan){ .dump_size = 0 }), 0);
	struct sample sample = { .stack_room = RECORD_MAX_SIZE - 24,
				 .stack = { made->stacks[0], RECORD_MAX_SIZE - 24 } };

	(void)state;
	made_begin(made);
	for (unsigned i = 0; i < 6; i++) {
		made_noise(made, made->stacks[0], MADE_STACK_SIZE);
		made_put_sample(made, 0, &layout, &sample);
		made_put_profile_sample(made, 8, 16384);
		if (i % 2)
			made_put_record(made, i == 3 ? RECORD_BLOB : RECORD_AUX_DATA,
					RECORD_MAX_SIZE - 8);
	}
	assert_all_comes_back(made);
	made_free(made);
}

/* Noise of every length, in small words, makes the choice of spelling cost more than it saves. */
static void test_sample_that_grows_past_a_batch_is_kept_as_it_is(void **state)
{
	const struct sample_layout layout = { .sample_type = PERF_SAMPLE_REGS_USER |
							     PERF_SAMPLE_STACK_USER };
	struct made_stream *made =
		made_create(4, encoder_least_memory(&(struct encoder_plan){ .dump_size = 0 }), 0);
	struct sample sample = { .user.abi = PERF_SAMPLE_REGS_ABI_32,
				 .stack_room = RECORD_MAX_SIZE - 32,
				 .stack = { made->stacks[0], RECORD_MAX_SIZE - 32 } };

	(void)state;
	made_begin(made);
	for (unsigned i = 0; i < 4; i++) {
		made_noise(made, made->stacks[0], MADE_STACK_SIZE);
		made_put_sample(made, 0, &layout, &sample);
		made_put_profile_sample(made, 4, 1024);
	}
	assert_all_comes_back(made);
	made_free(made);
}

static void test_rounds_cost_under_a_bit(void **state)
{
	struct made_stream *made = made_create(5, 300 * KIB, 0);

	(void)state;
	made_begin(made);
	for (unsigned i = 0; i < 40000; i++)
		made_put_record(made, RECORD_ROUND, 0);
	assert_all_comes_back(made);
	assert_true(made->file.count < 40000 / 8 / 4);
	made_free(made);
}

static void test_every_plan_keeps_to_its_memory(void **state)
{
	(void)state;
	assert_true(encoder_least_memory(&(struct encoder_plan){ .dump_size = 32768,
								 .sieved = true }) <= 320 * KIB);
	for (size_t extra = 0; extra < 64 * MIB; extra += extra / 3 + 1001) {
		struct made_stream *made = made_create(
			6,
			encoder_least_memory(&(struct encoder_plan){ .dump_size = 8192 }) + extra,
			8192);

		made_begin(made);
		made_put_profile_sample(made, 8, 8192);
		assert_all_comes_back(made);
		made_free(made);
	}
}

/* The sanitizers are the judge of what the decoder does with it. */
static void test_decoder_ends_on_any_coded_part(void **state)
{
	struct made_stream *made = made_create(
		7, encoder_least_memory(&(struct encoder_plan){ .dump_size = 2048 }), 2048);
	struct decoder *decoder = decoder_create(NULL);
	uint64_t pool[512] = { 0 };
	unsigned malformed = 0;
	struct bytes coded;
	uint8_t *batch;
	size_t size;

	(void)state;
	for (uint32_t i = 0; i < 12; i++) {
		struct sample_layout layout = random_layout(made);

		put_random_sample(made, i, &layout, pool);
		made_put_profile_sample(made, 4 + i % 2 * 4, 2048);
	}
	size = encoder_batch_size(made->encoder);
	batch = heap_zeroed(size, 1);
	encoder_seal(made->encoder, batch);
	coded = batch_parts((struct bytes){ batch, size }).coded;
	for (unsigned i = 0; i < 600; i++) {
		uint8_t *copy = heap_copy(coded.data, coded.size);
		const struct perf_event_header *record;
		enum decoded result = DECODED_MALFORMED;

		copy[made_random(made) % (i % 8 ? coded.size : 40)] ^=
			(uint8_t)(1 + made_random(made) % 255);
		if (decoder_start(decoder, (struct bytes){ copy, coded.size })) {
			while ((result = decoder_next(decoder, &record)) < DECODED_END)
				assert_true(result != DECODED_RECORD ||
					    record->size >= sizeof(*record));
		}
		malformed += result == DECODED_MALFORMED;
		free(copy);
	}
	assert_true(malformed > 0);
	free(batch);
	decoder_free(decoder);
	made_free(made);
}

static void test_comparisons_find_the_first_difference(void **state)
{
	compare_function *const functions[] = { compare_portable, compare_choose(),
						compare_cpu_has_vectors || !compare_vectors
							? compare_portable
							: compare_vectors };
	uint8_t a[700] = { 0 };
	uint8_t b[700] = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		for (size_t at = 0; at < 680; at++) {
			b[3 + at] = 0x80;
			assert_int_equal(functions[i](a + 1, b + 3, 680), at);
			assert_int_equal(functions[i](a + 1, b + 3, at), at);
			b[3 + at] = 0;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_layout_comes_back_bit_for_bit_and_in_order),
		cmocka_unit_test(test_unchanged_stack_costs_nothing_at_either_word_size),
		cmocka_unit_test(test_largest_records_of_noise_survive),
		cmocka_unit_test(test_sample_that_grows_past_a_batch_is_kept_as_it_is),
		cmocka_unit_test(test_rounds_cost_under_a_bit),
		cmocka_unit_test(test_every_plan_keeps_to_its_memory),
		cmocka_unit_test(test_decoder_ends_on_any_coded_part),
		cmocka_unit_test(test_comparisons_find_the_first_difference),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
