/* What the encoder stores behind a sieve, against a plain loop that says what it should. */
#include <setjmp.h>
#include <stdarg.h>

#include "format/codec/lean/lean_coder.h"
#include "support/made_stream.h"

#undef fail
#include <cmocka.h>

#define CODE 0x400000
#define LATE_CODE 0x800000 /* mapped in the middle of the run */
#define CODE_SIZE 0x100000
#define SIGNATURE 0x2a00000000000000

static const struct sample_layout layout = {
	.sample_type = LEAN_NEEDED_TYPE | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
	.user_registers = 0x180, /* sp and ip */
};

struct rig {
	struct made_stream *made;
	struct sieve sieve;
	uint8_t areas[SIEVE_AREAS];
	bool has_late_code;
	unsigned word_size;
	uint8_t stored[MADE_STACK_SIZE];
};

static bool has_code(struct sieve *sieve, uint64_t address)
{
	return address - CODE < CODE_SIZE ||
	       (CONTAINER_OF(sieve, struct rig, sieve)->has_late_code &&
		address - LATE_CODE < CODE_SIZE);
}

static struct rig *rig_create(uint64_t seed, unsigned word_size, size_t memory, bool strict)
{
	struct rig *rig = HEAP_NEW(struct rig);

	memset(rig->areas, 1, sizeof(rig->areas));
	rig->made =
		made_create(seed, encoder_least_memory(&(struct encoder_plan){ 0 }) + memory, 0);
	rig->word_size = word_size;
	rig->sieve = (struct sieve){ .has_code = has_code,
				     .code_mask = bit(48) - 1,
				     .strict = strict,
				     .areas = rig->areas };
	encoder_set_sieve(rig->made->encoder, &rig->sieve);
	made_begin(rig->made);
	return rig;
}

/* Returns the size of the file. */
static size_t rig_check(struct rig *rig)
{
	made_seal(rig->made);

	struct read_back back = made_read(rig->made, made_file(rig->made), SIZE_MAX);
	size_t size = rig->made->file.count;

	assert_int_equal(back.records, rig->made->records.count);
	assert_int_equal(back.damaged_bytes, 0);
	made_free(rig->made);
	free(rig);
	return size;
}

static uint64_t stack_end(const struct rig *rig, unsigned thread)
{
	return (rig->word_size == 8 ? 0x7ffc80000000 : 0xbf000000) + thread * MIB + thread * 24;
}

static uint64_t expected_word(struct rig *rig, uint64_t word, uint64_t address)
{

	if (!word || (word >= address && word < address + 8 * MIB && word % rig->word_size == 0))
		return word;
	if (has_code(&rig->sieve, word % bit(48)))
		return word % bit(48);
	return !rig->sieve.strict;
}

static void put_dump(struct rig *rig, unsigned thread, size_t depth, size_t room)
{
	const uint8_t *stack = rig->made->stacks[thread] + MADE_STACK_SIZE - depth;
	const uint64_t registers[] = { stack_end(rig, thread) - depth,
				       CODE + made_random(rig->made) % 999 };
	struct sample sample = { .ip = registers[1],
				 .pid = 100 + thread / 2,
				 .tid = 100 + thread,
				 .time = rig->made->time += MILLISECOND,
				 .user = { rig->word_size / 4, layout.user_registers, registers },
				 .stack_room = room,
				 .stack = { stack, min_size(depth, room) } };
	struct sample stored = sample;

	for (size_t at = 0; at < sample.stack.size; at += rig->word_size) {
		uint64_t word = 0;

		memcpy(&word, stack + at, rig->word_size);
		word = expected_word(rig, word, registers[0] + at);
		memcpy(rig->stored + at, &word, rig->word_size);
	}
	stored.stack.data = rig->stored;
	made_put_sifted_sample(rig->made, &layout, &sample, &stored);
}

/* Zeros are exact only where a return address can be, unless the sieve is strict. */
static void change_word(struct rig *rig, unsigned thread, size_t depth)
{
	struct made_stream *made = rig->made;
	uint64_t address = stack_end(rig, thread) - depth, random = made_random(made);
	const uint64_t words[] = { made_word(made, 8),
				   random,
				   0,
				   address + (random % 80 - 8) * rig->word_size / 2,
				   address + random % (16 * MIB) / 4 * 4,
				   (CODE + random % 900 * 7) | (random & 1) * SIGNATURE,
				   LATE_CODE + random % CODE_SIZE };
	uint64_t word = words[made_random(made) % COUNT_OF(words)];

	if (!(uint32_t)word && !(address & rig->word_size) && !rig->sieve.strict)
		word = 2;
	memcpy(made->stacks[thread] + MADE_STACK_SIZE - depth, &word, rig->word_size);
}

static void test_only_what_unwinding_needs_comes_back(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct rig *rig =
			rig_create(seed, seed & 1 ? 8 : 4, seed & 2 ? 2 * MIB : 0, seed & 4);
		struct made_stream *made = rig->made;

		for (unsigned i = 0; i < 600; i++) {
			unsigned thread = made_random(made) % MADE_THREADS;
			size_t words = made_random(made) % (i % 9 ? 300 : 7000);

			for (size_t left = words ? made_random(made) % 60 : 0; left--;)
				change_word(
					rig, thread,
					(words - made_random(made) %
							 min_size(words, left % 4 ? 90 : words)) *
						rig->word_size);
			/* Words that have not changed since are code from now on. */
			rig->has_late_code = i >= 300;
			rig->sieve.generation = rig->has_late_code;
			put_dump(rig, thread, words * rig->word_size, 32768);
			if (i % 250 == 249) {
				made_seal(made);
				encoder_start_segment(made->encoder);
			}
		}
		rig_check(rig);
	}
}

static void test_data_that_changes_costs_nothing(void **state)
{
	struct rig *rig = rig_create(1, 8, MIB, false);

	(void)state;
	for (unsigned i = 0; i < 200; i++) {
		made_noise(rig->made, rig->made->stacks[0], MADE_STACK_SIZE);
		put_dump(rig, 0, 16384, 32768);
	}
	assert_in_range(rig_check(rig), 0, 200 * 10);
}

/* So many new addresses fit no batch, and are stored without being coded. */
static void test_dump_that_is_too_large_to_code_is_sifted_all_the_same(void **state)
{
	struct rig *rig = rig_create(2, 4, 0, false);

	(void)state;
	for (unsigned i = 0; i < 6; i++) {
		for (size_t at = 0; at < MADE_STACK_SIZE; at += 4) {
			uint32_t word = (uint32_t)made_random(rig->made) | 0x80000001;

			word = at % 64 ? CODE + word % CODE_SIZE : word;
			memcpy(rig->made->stacks[0] + at, &word, sizeof(word));
		}
		put_dump(rig, 0, i % 2 ? 65000 : 400, 65000);
	}
	assert_true(rig_check(rig) > (size_t)3 * 30000);
}

static void test_outer_stacks_come_back_whole_without_a_sieve(void **state)
{
	struct made_stream *made = made_create(3, MIB, 32768);
	struct outer_stack_record *piece = (void *)made->stacks[0];

	(void)state;
	made_begin(made);
	for (unsigned i = 0; i < 200; i++) {
		*piece = (struct outer_stack_record){
			{ RECORD_OUTER_STACK, 0,
			  (uint16_t)(sizeof(*piece) + made_random(made) % 8000 * 8) },
			.pid = 7,
			.tid = 7 + i % 2,
			.time = i * MILLISECOND,
			.address = 0x7f0000 + i / 50 * 8,
			.word_size = i % 40 < 20 ? 8 : 4,
			.flags = i % 3,
		};
		for (size_t left = i == 100 ? 8000 : 40; left--;) {
			uint64_t word = made_word(made, 8);

			memcpy(piece->words + made_random(made) % 8000 * 8, &word, sizeof(word));
		}
		made_put(made, &piece->header);
	}
	made_seal(made);
	assert_int_equal(made_read(made, made_file(made), SIZE_MAX).records, 200);
	made_free(made);
}

static void test_undoing_takes_back_a_carry(void **state)
{
	struct made_stream *made = made_create(4, MIB, 0);
	unsigned carries = 0;

	(void)state;
	for (unsigned round = 0; round < 2000; round++) {
		uint8_t bytes[64], before[64];
		struct bit_coder coder;

		bit_coder_start(&coder, false, bytes, sizeof(bytes));
		for (unsigned i = 0; i < 6; i++)
			code_plain(&coder, 7, (unsigned)made_random(made));

		const struct bit_mark mark = bit_coder_mark(&coder);

		memcpy(before, bytes, coder.size);
		for (unsigned i = 0; i < 6; i++)
			code_plain(&coder, 7, (unsigned)made_random(made));
		carries += memcmp(before, bytes, mark.coder.size) != 0;
		bit_coder_undo(&coder, &mark);
		assert_memory_equal(before, bytes, coder.size);
	}
	assert_true(carries > 20);
	made_free(made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_what_unwinding_needs_comes_back),
		cmocka_unit_test(test_data_that_changes_costs_nothing),
		cmocka_unit_test(test_dump_that_is_too_large_to_code_is_sifted_all_the_same),
		cmocka_unit_test(test_outer_stacks_come_back_whole_without_a_sieve),
		cmocka_unit_test(test_undoing_takes_back_a_carry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
