/* Look-ups among ranges that overlap in every way, against a search of them all. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "host/resolve/naming/name_table.h"

#undef fail
#include <cmocka.h>

#define COUNT 3000
#define SPACE 4096
#define TIMES 50

static uint64_t next_random(uint64_t *seed, uint64_t end)
{
	return (hash_u64(hash_u64(++*seed)) >> 20) % end;
}

/* The serial of the last range that holds the address at the newest, or the next, time. */
static uint32_t search_all(const struct named_range *ranges, size_t count, uint64_t address,
			   uint64_t time, bool after)
{
	const struct named_range *best = NULL;

	for (const struct named_range *range = ranges; range < ranges + count; range++) {
		if (address >= range->start && address < range->end &&
		    (range->time > time) == after &&
		    (!best || (after ? range->time <= best->time : range->time >= best->time)))
			best = range;
	}
	return best ? best->serial : 0;
}

static void test_finds_what_a_search_of_all_finds_while_names_come(void **state)
{
	static struct named_range ranges[COUNT];
	struct name_table table = { 0 };
	uint64_t seed = 1;

	(void)state;
	for (uint32_t count = 0; count < COUNT;) {
		uint64_t start = next_random(&seed, SPACE), size = bit(next_random(&seed, 12));

		ranges[count] = (struct named_range){ .start = start,
						      .end = start + 1 + next_random(&seed, size),
						      .time = next_random(&seed, TIMES),
						      .serial = count + 1 };
		name_table_add(&table, ranges[count++]);
		for (int i = 0; i < 4 && count / 200 % 2; i++) {
			uint64_t at = next_random(&seed, SPACE), time = next_random(&seed, TIMES);

			assert_int_equal(name_table_at(&table, at, time).serial,
					 search_all(ranges, count, at, time, false));
			assert_int_equal(name_table_after(&table, at, time).serial,
					 search_all(ranges, count, at, time, true));
		}
	}
	name_table_free(&table);
}

/* A search that went through the ranges one by one would not end within the suite's time. */
static void test_many_names_at_one_address_and_under_one_range(void **state)
{
	struct name_table table = { 0 };

	(void)state;
	name_table_add(&table, (struct named_range){ .start = 1, .end = UINT64_MAX, .serial = 1 });
	for (uint32_t i = 1; i <= 50000; i++) {
		uint64_t own = SPACE + 16 * (uint64_t)i;

		name_table_add(&table, (struct named_range){ 16, 32, i, NULL, NULL, 2 * i });
		name_table_add(&table,
			       (struct named_range){ own, own + 8, i, NULL, NULL, 2 * i + 1 });
		assert_int_equal(name_table_at(&table, 20, (i + 1) / 2).serial, (i + 1) / 2 * 2);
		assert_int_equal(name_table_at(&table, own + 8, i).serial, 1);
	}
	name_table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_finds_what_a_search_of_all_finds_while_names_come),
		cmocka_unit_test(test_many_names_at_one_address_and_under_one_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
