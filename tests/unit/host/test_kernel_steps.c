/* The names of modules' initcalls. The lines are those of Linux 6.1, with shorter times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include "base/units.h"
#include "host/output/boot/kernel_steps.h"

/* All times are in milliseconds. */
#define INIT_TIME 1000
#define FIRST_SAMPLE 1500

static void marker(struct kernel_steps *steps, uint64_t time, uint64_t duration, const char *text)
{
	struct resolved item = { .type = RESOLVED_MARKER,
				 .time = time * MILLISECOND,
				 .duration = duration * MILLISECOND,
				 .text = text };

	kernel_steps_add_marker(steps, &item, INIT_TIME * MILLISECOND);
}

static void sample(struct kernel_steps *steps, uint64_t time, uint32_t id, const char *name,
		   const char *module)
{
	char event_name[40];
	struct stream_event event = { .name = event_name };
	struct thread thread = { .id = id };
	struct value field = { "name", VALUE_TEXT, 0, { (const uint8_t *)module, strlen(module) } };
	struct resolved item = { .time = time * MILLISECOND,
				 .thread = &thread,
				 .event = &event,
				 .fields = { &field, 1 } };

	text_copy(event_name, sizeof(event_name), name);
	kernel_steps_add_sample(steps, &item);
}

/* `expected` has each step's label and duration, the slowest first. */
static void assert_steps(struct kernel_steps *steps, const char *expected)
{
	char text[400] = "";

	kernel_steps_complete(steps, FIRST_SAMPLE * MILLISECOND);
	for (size_t i = 0; i < steps->steps.count; i++)
		text_format(text + strlen(text), sizeof(text) - strlen(text), "%s %d; ",
			    steps->steps.items[i].label,
			    (int)(steps->steps.items[i].duration / MILLISECOND));
	assert_string_equal(text, expected);
	kernel_steps_free(steps);
}

static void test_neither_an_address_nor_the_next_module_s_function_is_a_name(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	marker(&steps, 900, 50, "initcall_finish: func=inet_init+0x0/0x2b0 ret=0");
	marker(&steps, 1100, 0, "initcall_start: func=virtblk_done+0x0/0x100 [virtio_blk]");
	marker(&steps, 1130, 30, "initcall_finish: func=virtblk_done+0x0/0x100 [virtio_blk] ret=0");
	marker(&steps, 1200, 0, "initcall_start: func=0xffffffffc035922a");
	marker(&steps, 1220, 20, "initcall_finish: func=0xffffffffc035922a ret=0");
	assert_true(kernel_steps_lack_modules(&steps));
	assert_steps(&steps, "inet_init 50; init_module [unknown module] 30; "
			     "init_module [unknown module] 20; ");
}

static void test_overlapping_initcalls_keep_their_own_modules_and_starts(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	marker(&steps, 1050, 0, "module_load: virtio_ring ");
	marker(&steps, 1100, 0, "module_load: virtio_pci ");
	marker(&steps, 1100, 0, "initcall_start: func=virtblk_done+0x0/0x100 [virtio_blk]");
	marker(&steps, 1200, 0, "module_load: virtio ");
	marker(&steps, 1200, 0, "initcall_start: func=virtio_init+0x0/0x20 [virtio]");
	marker(&steps, 1205, 5, "initcall_finish: func=virtio_init+0x0/0x20 [virtio] ret=0");
	marker(&steps, 1300, 100,
	       "initcall_finish: func=virtblk_done+0x0/0x100 [virtio_blk] ret=0");
	assert_steps(&steps, "init_module [virtio_pci] 200; virtio_init [virtio] 5; ");
}

static void test_two_loads_before_two_starts_name_neither(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	marker(&steps, 1100, 0, "module_load: jbd2 ");
	marker(&steps, 1100, 0, "module_load: mbcache ");
	marker(&steps, 1100, 0, "initcall_start: func=0xffffffffc025c000");
	marker(&steps, 1101, 0, "initcall_start: func=0xffffffffc0261000");
	marker(&steps, 1103, 2, "initcall_finish: func=0xffffffffc0261000 ret=0");
	marker(&steps, 1109, 8, "initcall_finish: func=0xffffffffc025c000 ret=0");
	assert_steps(&steps, "init_module [unknown module] 9; init_module [unknown module] 2; ");
}

static void test_three_sources_give_one_step_with_the_log_s_name(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	sample(&steps, 1600, 1, "module:module_load", "ext4");
	sample(&steps, 1600, 2, "module:module_load", "jbd2");
	sample(&steps, 1600, 1, "initcall:initcall_start", "");
	sample(&steps, 1601, 2, "initcall:initcall_start", "");
	sample(&steps, 1641, 1, "initcall:initcall_finish", "");
	sample(&steps, 1641, 2, "initcall:initcall_finish", "");
	marker(&steps, 1598, 0, "initcall_start: func=0xffffffffc035922a");
	marker(&steps, 1639, 41, "initcall_finish: func=0xffffffffc035922a ret=0");
	marker(&steps, 1643, 40,
	       "initcall ext4_init_fs+0x0/0x1ad [ext4] returned 0 after 40000 usecs");
	assert_steps(&steps, "ext4_init_fs [ext4] 41; init_module [jbd2] 40; ");
}

static void test_a_start_in_the_buffer_meets_a_sampled_end(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	marker(&steps, 1400, 0, "module_load: virtio_pci ");
	marker(&steps, 1400, 0, "initcall_start: func=0xffffffffc0225000");
	sample(&steps, 1900, 1, "initcall:initcall_finish", "");
	assert_steps(&steps, "init_module [virtio_pci] 500; ");
}

static void test_a_kernel_without_symbols_keeps_its_own_addresses(void **state)
{
	struct kernel_steps steps = { 0 };

	(void)state;
	marker(&steps, 900, 50, "initcall_finish: func=0xc0b01234 ret=0");
	assert_steps(&steps, "0xc0b01234 50; ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_neither_an_address_nor_the_next_module_s_function_is_a_name),
		cmocka_unit_test(test_overlapping_initcalls_keep_their_own_modules_and_starts),
		cmocka_unit_test(test_two_loads_before_two_starts_name_neither),
		cmocka_unit_test(test_three_sources_give_one_step_with_the_log_s_name),
		cmocka_unit_test(test_a_start_in_the_buffer_meets_a_sampled_end),
		cmocka_unit_test(test_a_kernel_without_symbols_keeps_its_own_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
