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
	static const struct record_options options = { .memory = 3 * MIB };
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

static void plan_two_cpus(struct event_plan *plan, const struct record_options *options)
{
	page = 4096;
	plan->options = options;
	plan->events.count = 1;
	plan->events.events[0].attr.sample_stack_user = 32768;
	for (unsigned cpu = 0; cpu < 2; cpu++) {
		cpu_set_add(&plan->target.cpus, cpu);
		cpu_set_add(&plan->target.present_cpus, cpu);
	}
}

static void test_the_codec_takes_from_the_queue_only_where_samples_are_small_and_few(void **state)
{
	static struct event_plan plan;
	static const struct record_options options;
	struct memory_plan whole, small, traced, with_unit;
	struct error err;

	(void)state;
	plan_two_cpus(&plan, &options);
	plan.stack_data = true;
	assert_int_equal(memory_plan_make(&whole, &plan, 0, &err), 0);
	plan.stack_data = false;
	assert_int_equal(memory_plan_make(&small, &plan, 0, &err), 0);
	plan.other_rings = MIB;
	assert_int_equal(memory_plan_make(&with_unit, &plan, 0, &err), 0);
	plan.other_rings = 0;
	plan.events.events[0].every_hit = true;
	assert_int_equal(memory_plan_make(&traced, &plan, 0, &err), 0);

	assert_int_equal(small.arena, whole.arena);
	assert_true(small.encoder > traced.encoder + 128 * KIB);
	assert_true(small.encoder > whole.encoder + 64 * KIB);
	assert_int_equal(with_unit.encoder, traced.encoder);
}

static void test_a_dump_is_at_most_an_eighth_of_a_ring(void **state)
{
	static struct event_plan plan;
	struct memory_plan memory = { .sample_ring = 256 * KIB };

	(void)state;
	plan_two_cpus(&plan, NULL);
	assert_int_equal(memory_plan_fit_dumps(&memory, &plan), 32768);
	memory.sample_ring = 128 * KIB;
	assert_int_equal(memory_plan_fit_dumps(&memory, &plan), 16384);
	assert_int_equal(plan.events.events[0].attr.sample_stack_user, 16384);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_both_rings_shrink_to_a_page_and_no_further),
		cmocka_unit_test(test_a_tight_budget_is_met_with_large_pages),
		cmocka_unit_test(
			test_the_codec_takes_from_the_queue_only_where_samples_are_small_and_few),
		cmocka_unit_test(test_a_dump_is_at_most_an_eighth_of_a_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
