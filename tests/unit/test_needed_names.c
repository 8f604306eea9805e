#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/text.h"
#include "device/features/jit/needed_names.h"

#undef fail
#include <cmocka.h>

#define BASE 0x10000
#define SPACE 2048 /* addresses from BASE that lines cover */
#define MOST_NAMES 4096

/* A line of the map, or a name that was put. */
struct dated_range {
	uint64_t start;
	uint64_t end;
	uint64_t time;
	int line;
};

static struct dated_range put[MOST_NAMES];
static size_t put_count;

/* Stands in for the writer thread's. */
void turn_put_name(struct writer_turn *turn, const struct name_record *name)
{
	(void)turn;
	assert_true(put_count < MOST_NAMES);
	put[put_count++] = (struct dated_range){ name->key, name->key + name->size, name->time,
						 (int)text_number_after(name->text, "f") };
}

/*
 * As a reader chooses: of those that hold the address at the time, the newest, and then the last.
 */
static int name_at(const struct dated_range *ranges, size_t count, uint64_t address, uint64_t time)
{
	const struct dated_range *best = NULL;

	for (const struct dated_range *range = ranges; range < ranges + count; range++) {
		if (address >= range->start && address < range->end && range->time <= time &&
		    (!best || range->time >= best->time))
			best = range;
	}
	return best ? best->line : -1;
}

static uint64_t next_random(uint64_t *seed, uint64_t end)
{
	return (hash_u64(hash_u64(++*seed)) >> 20) % end;
}

/* Code is replaced, whole and in part, between samples, and searches come late. */
static void play(uint64_t seed)
{
	static struct dated_range lines[MOST_NAMES];
	static struct dated_range samples[MOST_NAMES];
	struct needed_names *table = HEAP_NEW(struct needed_names);
	const struct name_search search = { .slot = 5, .pid = 1 };
	struct map_span read = { .fd = memfd_create("map", 0) };
	size_t line_count = 0, sample_count = 0;

	put_count = 0;
	for (uint64_t time = 1; time < 400; time += 2) {
		struct map_span fresh = { .fd = read.fd, .from = read.to, .time = time };

		for (uint64_t i = time == 1 ? 200 : next_random(&seed, 3); i--; line_count++) {
			uint64_t start = BASE + next_random(&seed, SPACE),
				 size = 1 + next_random(&seed, 60);

			lines[line_count] =
				(struct dated_range){ start, start + size, time, (int)line_count };
			dprintf(read.fd, "%x %x f%zu\n", (unsigned)start, (unsigned)size,
				line_count);
		}
		fresh.to = (uint64_t)lseek(read.fd, 0, SEEK_CUR);
		read.to = needed_names_read(table, &search, &fresh, SPAN_NEW);
		for (int i = 0; i < 3; i++, sample_count++) {
			uint64_t address = BASE + next_random(&seed, SPACE / 16) * 16;

			samples[sample_count] =
				(struct dated_range){ .start = address, .time = time + 1 };
			needed_names_add(table, search.slot, address, time + 1, read.to);
			needed_names_add(table, search.slot + 1, address, time + 1, 0);
		}
		if (next_random(&seed, 8) && time < 399)
			continue;
		needed_names_read(table, &search, &read, SPAN_OLD);
		needed_names_settle(table, search.slot);
		if (!next_random(&seed, 4))
			needed_names_drop(table, -1);
	}
	for (const struct dated_range *sample = samples; sample < samples + sample_count; sample++)
		assert_int_equal(name_at(put, put_count, sample->start, sample->time),
				 name_at(lines, line_count, sample->start, sample->time));
	close(read.fd);
	free(table);
}

static void test_each_sample_gets_the_name_that_the_whole_map_gives_it(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 40; seed++)
		play(seed << 32);
}

static void test_only_names_that_samples_need_are_put_and_each_once(void **state)
{
	struct needed_names *table = HEAP_NEW(struct needed_names);
	const struct name_search search = { .slot = 0, .pid = 1 };
	struct map_span all = { .fd = memfd_create("map", 0) };

	(void)state;
	put_count = 0;
	for (unsigned i = 0; i < 5000; i++)
		dprintf(all.fd, "%x 10 f%u\n", BASE + 16 * i, i);
	all.to = (uint64_t)lseek(all.fd, 0, SEEK_CUR);
	needed_names_add(table, 0, BASE + 16 * 77 + 9, 30, all.to);
	needed_names_add(table, 0, BASE + 16 * 77, 20, all.to);
	needed_names_add(table, 0, BASE + 16 * 4999 + 15, 40, all.to);
	needed_names_add(table, 0, BASE + 16 * 5000, 50, all.to);
	needed_names_read(table, &search, &all, SPAN_OLD);
	assert_int_equal(put_count, 2);
	assert_true(put[0].line == 77 && put[0].time == 20 && put[0].start == BASE + 16 * 77 &&
		    put[0].end == BASE + 16 * 78);
	assert_true(put[1].line == 4999 && put[1].time == 40);
	for (size_t forgotten = 0; forgotten < 2; forgotten++) {
		needed_names_drop(table, -1);
		needed_names_add(table, 0, BASE + 16 * 77 + 3, 60, all.to);
		needed_names_read(table, &search, &all, SPAN_OLD);
		assert_int_equal(put_count, 2 + forgotten);
		needed_names_forget_put(table);
	}
	close(all.fd);
	free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_sample_gets_the_name_that_the_whole_map_gives_it),
		cmocka_unit_test(test_only_names_that_samples_need_are_put_and_each_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
