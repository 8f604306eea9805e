/* The memory plan on kernels with each size of page. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "device/recorder/memory_plan.h"

static int page;

int getpagesize(void)
{
	return page;
}

static void test_both_rings_shrink_to_a_page_and_no_further(void **state)
{
	(void)state;
	for (page = 4096; page <= 65536; page *= 4) {
		struct memory_plan memory = { .sample_ring = 512 * KIB, .metadata_ring = 64 * KIB };
		uint64_t least = max_u64(16 * KIB, (uint64_t)page);

		while (memory_plan_shrink_rings(&memory))
			assert_true(memory.sample_ring >= memory.metadata_ring);
		assert_int_equal(memory.sample_ring, least);
		assert_int_equal(memory.metadata_ring, least);
	}
}

static void test_a_tight_budget_is_met_with_large_pages(void **state)
{
	static struct event_plan plan;
	const struct record_options options = { .memory = 3 * MIB };
	struct memory_plan memory;
	struct error err;

	(void)state;
	page = 65536;
	plan.options = &options;
	cpu_set_add(&plan.target.cpus, 0);
	cpu_set_add(&plan.target.present_cpus, 0);
	assert_int_equal(memory_plan_make(&memory, &plan, 0, &err), 0);

	/* As the tables grow, the ring gives way before the plan fails. */
	uint64_t ring = memory.sample_ring;
	size_t tables = 0;

	while (!memory_plan_make(&memory, &plan, tables, &err) && memory.sample_ring == ring)
		tables += 16 * KIB;
	assert_int_equal(memory_plan_make(&memory, &plan, tables, &err), 0);
	assert_true(memory.sample_ring < ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_both_rings_shrink_to_a_page_and_no_further),
		cmocka_unit_test(test_a_tight_budget_is_met_with_large_pages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
