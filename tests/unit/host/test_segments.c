/* A recording that is unpacked on several threads, against what was put and the plain reader. */
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../support/made_stream.h"
#include "base/text.h"
#include "format/own_records.h"
#include "host/input/segments/dump_changes.h"
#include "host/input/segments/segment_source.h"
#include "read/recording.h"

#undef fail
#include <cmocka.h>

#define SAMPLES 1500
#define HELD 7 /* samples wait so long for their changes, as they do in the resolver */

static const struct sample_layout layout = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
		       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
	.user_registers = 0x180, /* sp and ip */
};

/* Stacks grow, shrink and jump, threads share slots, and now and then time runs backward. */
static void put_sample(struct made_stream *made, size_t *depths)
{
	static const uint32_t ids[MADE_THREADS] = { 5, 5 + DUMP_SLOTS, 5 + 16, 6, 6 };
	uint64_t luck = made_random(made);
	unsigned thread = luck % 8 < MADE_THREADS ? luck % 8 : 2;
	size_t step = made_random(made) % (luck % 41 ? 40 : MADE_STACK_SIZE / 8) * 8;
	size_t depth = depths[thread] =
		(depths[thread] + MADE_STACK_SIZE + step - 160) % MADE_STACK_SIZE;
	size_t room = luck % 29 ? 8192 : 65448; /* the most that a record holds */
	uint8_t *stack = made->stacks[thread] + MADE_STACK_SIZE - depth;
	const uint64_t registers[] = { 0x7ffc80000000 + thread * MIB - depth, 0x401000 };

	for (unsigned left = depth ? luck % 7 : 0; left--;) {
		uint64_t word = made_word(made, 8);

		memcpy(stack + made_random(made) % min_size(depth, left ? 200 : depth) / 8 * 8,
		       &word, sizeof(word));
	}
	made->time += MILLISECOND;
	made_put_sample(made, 0, &layout,
			&(struct sample){ .ip = registers[1],
					  .pid = 5,
					  .tid = ids[thread],
					  .time = made->time - (luck % 53 ? 0 : 3 * MILLISECOND),
					  .user = { 2, layout.user_registers, registers },
					  .stack_room = room,
					  .stack = { stack, min_size(depth, room) } });
}

static struct made_stream *make_recording(uint64_t seed)
{
	struct made_stream *made = made_create(
		seed, encoder_least_memory(&(struct encoder_plan){ 0 }) + (seed & 2 ? MIB : 0), 0);
	size_t depths[MADE_THREADS] = { 0 };

	made->time = SECOND;
	made_begin(made);
	encoder_hurry(made->encoder, seed & 1);
	for (unsigned i = 1; i <= SAMPLES; i++) {
		put_sample(made, depths);
		if (i % 10 == 0)
			made_put_record(made, i % 20 ? PERF_RECORD_COMM : PERF_RECORD_THROTTLE,
					400);
		if (i % 50 == 0)
			made_seal(made);
		if (i % 250 == 0)
			encoder_start_segment(made->encoder);
	}
	made_put(made, end_record_build(&made->buffer, &(struct end_record){ .reason = "done" }));
	made_seal(made);
	return made;
}

static struct source *open_bytes(struct bytes file)
{
	int fd = memfd_create("recording", 0);
	struct error err;
	char path[64];

	assert_int_equal(write(fd, file.data, file.size), file.size);
	text_format(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct source *source = recording_source_open(input_open(path, &err), NULL, NULL, &err);

	close(fd);
	assert_non_null(source);
	return source;
}

struct held_sample {
	struct changed_sample *changes;
	struct dump_image *image;
	struct perf_event_header *expected;
};

static void check_held(struct held_sample *held)
{
	struct sample expected;

	if (!held->changes)
		return;

	struct bytes dump = dump_image_change(held->image, held->changes);

	assert_true(sample_parse(&layout, held->expected, &expected));
	assert_int_equal(held->changes->time, expected.time);
	assert_int_equal(held->changes->room, expected.stack_room);
	assert_int_equal(dump.size, expected.stack.size);
	assert_int_equal(memcmp(dump.data, expected.stack.data, dump.size), 0);
	dump_image_release(held->image);
	free(held->changes);
	free(held->expected);
}

/* Returns how many samples came as changes. */
static size_t check_against_plain_reader(struct bytes file)
{
	struct source *plain = open_bytes(file), *fast = segment_source_over(open_bytes(file));
	const struct perf_event_header *expected, *record;
	struct held_sample held[HELD] = { 0 };
	uint64_t times[DUMP_SLOTS] = { 0 };
	struct dump_images images = { 0 };
	size_t count = 0;
	struct error err;

	while (plain->next(plain, &expected, &err)) {
		assert_int_equal(fast->next(fast, &record, &err), 1);
		if (record->type != RECORD_CHANGED_SAMPLE) {
			assert_int_equal(record->size, expected->size);
			assert_int_equal(memcmp(record, expected, record->size), 0);
			continue;
		}

		struct changed_sample *changes = heap_copy(record, record->size);
		struct held_sample *place = &held[count++ % HELD];

		assert_true(changes->new_image || changes->time >= times[changes->slot]);
		times[changes->slot] = changes->time;
		check_held(place);
		*place = (struct held_sample){ changes, dump_images_claim(&images, changes),
					       heap_copy(expected, expected->size) };
	}
	for (size_t i = 0; i < HELD; i++)
		check_held(&held[(count + i) % HELD]);
	assert_int_equal(fast->next(fast, &record, &err), 0);
	assert_int_equal(fast->damaged_bytes, plain->damaged_bytes);
	dump_images_free(&images);
	fast->close(fast);
	plain->close(plain);
	return count;
}

static void test_changes_give_back_every_dump(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct made_stream *made = make_recording(seed);

		assert_int_equal(made_read(made, made_file(made), SIZE_MAX).samples, SAMPLES);
		assert_true(check_against_plain_reader(made_file(made)) > SAMPLES / 2);
		made_free(made);
	}
}

static void test_damage_costs_what_it_costs_the_plain_reader(void **state)
{
	struct made_stream *made = make_recording(3);
	size_t size = made->file.count;

	(void)state;
	for (unsigned i = 0; i < 20; i++) {
		uint8_t *copy = heap_resize(heap_copy(made->file.items, size), size + 100, 1);

		made_noise(made, copy + size, 100);
		made_noise(made, copy + 100 + made_random(made) % (size - 200), 50);
		assert_true(check_against_plain_reader(
			(struct bytes){ copy, i % 2 ? size + 100 : size - i * size / 40 }));
		free(copy);
	}
	made_free(made);
}

static void test_file_cannot_pass_a_record_off_as_changes(void **state)
{
	struct made_stream *made = made_create(1, MIB, 0);
	const struct perf_event_header *record;
	struct error err;

	(void)state;
	made_begin(made);
	made_put_record(made, RECORD_CHANGED_SAMPLE, 200);
	made_put_record(made, PERF_RECORD_COMM, 16);
	made_seal(made);

	struct source *source = segment_source_over(open_bytes(made_file(made)));

	assert_int_equal(source->next(source, &record, &err), 1);
	assert_int_equal(record->type, PERF_RECORD_COMM);
	source->close(source);
	made_free(made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_changes_give_back_every_dump),
		cmocka_unit_test(test_damage_costs_what_it_costs_the_plain_reader),
		cmocka_unit_test(test_file_cannot_pass_a_record_off_as_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
