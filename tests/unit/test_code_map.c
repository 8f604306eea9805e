#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/heap.h"
#include "device/features/sieve/code_map.h"
#include "format/task_records.h"

#undef fail
#include <cmocka.h>

#define CAPACITY 8
#define GONE 0x7fff0000 /* above any pid that a kernel gives */

struct fixture {
	struct code_map map;
	uint64_t tables[CAPACITY * CODE_MAP_ENTRY_SIZE / sizeof(uint64_t)];
	struct record_buffer buffer;
};

static const struct sample_layout layout;
static const struct record_origin origin;

static int set_up(void **state)
{
	struct fixture *fixture = *state = HEAP_NEW(struct fixture);

	code_map_start(&fixture->map, fixture->tables, sizeof(fixture->tables));
	return 0;
}

static int tear_down(void **state)
{
	free(*state);
	return 0;
}

static void map_code(struct fixture *fixture, uint32_t pid, uint64_t start, uint64_t size)
{
	const struct mmap_record mapping = { .pid = pid,
					     .start = start,
					     .size = size,
					     .protection = PROT_EXEC,
					     .path = "/bin/app" };

	code_map_see(&fixture->map,
		     mmap_record_build(&fixture->buffer, &mapping, &layout, &origin));
}

static void tell(struct fixture *fixture, uint32_t type, uint32_t pid, uint32_t parent)
{
	const struct task_record task = { .pid = pid, .parent_pid = parent, .tid = pid };

	code_map_see(&fixture->map,
		     task_record_build(&fixture->buffer, type, &task, &layout, &origin));
}

static bool has(const struct fixture *fixture, uint32_t pid, uint64_t address)
{
	return fixture->map.areas[sieve_area(address)] &&
	       code_map_find(&fixture->map, code_map_space(&fixture->map, pid).key, address);
}

static void test_overlapping_mappings_join(void **state)
{
	for (uint64_t i = 0; i < 100; i++)
		map_code(*state, 1, 0x10000 + i * 7 % 10 * 0x1000, 0x2000);
	for (uint64_t address = 0xf000; address < 0x1c000; address += 0x7ff)
		assert_int_equal(has(*state, 1, address), address >= 0x10000 && address < 0x1b000);
	assert_false(has(*state, 2, 0x10000));
	assert_false(has(*state, 0, bit(60) + 0x10000));
}

static void test_child_has_its_parents_code_until_it_executes(void **state)
{
	struct fixture *fixture = *state;

	map_code(fixture, 1, 0x10000, 0x1000);
	tell(fixture, PERF_RECORD_FORK, 2, 1);
	assert_true(has(fixture, 2, 0x10000));
	code_map_see(&fixture->map,
		     comm_record_build(&fixture->buffer, &(struct comm_record){ 2, 2, true, "new" },
				       &layout, &origin));
	assert_false(has(fixture, 2, 0x10000));
}

static void test_exited_processes_make_way_and_living_ones_do_not(void **state)
{
	struct fixture *fixture = *state;
	uint32_t daemon = (uint32_t)getpid();

	map_code(fixture, GONE, 0x10000, 0x1000);
	tell(fixture, PERF_RECORD_FORK, daemon, GONE);
	tell(fixture, PERF_RECORD_EXIT, GONE, 1);
	tell(fixture, PERF_RECORD_EXIT, daemon, 1); /* only its first thread */
	for (uint32_t pid = GONE + 1; pid < GONE + 2000; pid++) {
		map_code(fixture, pid, 0x20000, 0x1000);
		map_code(fixture, pid, 0x30000, 0x1000);
		assert_true(has(fixture, pid, 0x20000) && has(fixture, pid, 0x30000));
		tell(fixture, PERF_RECORD_EXIT, pid, 1);
	}
	assert_true(has(fixture, daemon, 0x10000));
}

static void test_full_table_loses_no_code_and_joins_only_what_is_near(void **state)
{
	for (uint64_t i = 0; i < 1000; i++)
		map_code(*state, 1, 0x10000000 * (1 + i % 4) + i * 0x3000, 0x1000);
	for (uint64_t i = 0; i < 1000; i++)
		assert_true(has(*state, 1, 0x10000000 * (1 + i % 4) + i * 0x3000));
	for (uint64_t address = 0x11000000; address < 0x50000000; address += 0x10000000)
		assert_false(has(*state, 1, address));
}

static void test_process_that_is_forgotten_is_not_whole(void **state)
{
	struct fixture *fixture = *state;
	unsigned forgotten = 0;

	for (uint32_t pid = GONE; pid < GONE + 100; pid++) {
		map_code(fixture, pid, 0x10000, 0x1000);
		code_map_trust(&fixture->map, pid);
		assert_true(has(fixture, pid, 0x10000));
	}
	for (uint32_t pid = GONE; pid < GONE + 100; pid++) {
		assert_int_equal(code_map_space(&fixture->map, pid).is_whole,
				 has(fixture, pid, 0x10000));
		forgotten += !has(fixture, pid, 0x10000);
	}
	assert_in_range(forgotten, 100 - CAPACITY, 99);
	code_map_doubt(&fixture->map);
	assert_false(code_map_space(&fixture->map, GONE + 99).is_whole);
}

static void test_generation_changes_with_new_code_only(void **state)
{
	struct fixture *fixture = *state;

	map_code(fixture, 1, 0x10000, 0x4000);

	uint16_t first = code_map_space(&fixture->map, 1).generation;

	map_code(fixture, 1, 0x11000, 0x1000);
	map_code(fixture, 2, 0x20000, 0x1000);
	assert_int_equal(code_map_space(&fixture->map, 1).generation, first);
	map_code(fixture, 1, 0x20000, 0x1000);
	assert_int_not_equal(code_map_space(&fixture->map, 1).generation, first);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_overlapping_mappings_join, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			test_full_table_loses_no_code_and_joins_only_what_is_near, set_up,
			tear_down),
		cmocka_unit_test_setup_teardown(test_process_that_is_forgotten_is_not_whole, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_generation_changes_with_new_code_only, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_child_has_its_parents_code_until_it_executes,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			test_exited_processes_make_way_and_living_ones_do_not, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
