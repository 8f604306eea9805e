/* The unwinder and the chains of frame pointers agree on where a thread's stack begins. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "host/unwind/stack/thread_roots.h"

static void test_root_ends_both_a_walk_and_a_chain(void **state)
{
	static const char *const names[] = {
		"_start",
		"_dlstart",
		"__start_context",
		"runtime.clone",
		"runtime.clone.abi0",
		"runtime.rt0_go",
		"runtime.mstart",
		"runtime.rt0_go.abi0",
		"runtime.mcall",
		"runtime.goexit.abi0",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_int_equal(function_role_of(names[i], true), ROLE_THREAD_ROOT);
		assert_true(function_completes_chain(names[i]));
	}
}

static void test_start_up_code_ends_a_chain_but_has_callers_to_unwind(void **state)
{
	static const char *const names[] = {
		"main",		"__libc_start_call_main", "__libc_start_main",
		"start_thread", "libc_start_main_stage2", "thread_start",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_int_equal(function_role_of(names[i], true), ROLE_START_UP);
		assert_true(function_completes_chain(names[i]));
	}
}

static void test_clone_is_a_root_only_in_the_thread_that_calls_from_it(void **state)
{
	(void)state;
	assert_int_equal(function_role_of("clone3", true), ROLE_THREAD_ROOT);
	assert_int_equal(function_role_of("clone3", false), ROLE_ORDINARY);
}

static void test_switch_of_stacks_leaves_a_chain_incomplete(void **state)
{
	(void)state;
	assert_int_equal(function_role_of("runtime.systemstack.abi0", true), ROLE_STACK_SWITCH);
	assert_false(function_completes_chain("runtime.systemstack.abi0"));
}

static void test_names_match_whole(void **state)
{
	static const char *const names[] = { "", "_star", "main_loop", "runtime.mstart1" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_int_equal(function_role_of(names[i], true), ROLE_ORDINARY);
		assert_false(function_completes_chain(names[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_root_ends_both_a_walk_and_a_chain),
		cmocka_unit_test(test_start_up_code_ends_a_chain_but_has_callers_to_unwind),
		cmocka_unit_test(test_clone_is_a_root_only_in_the_thread_that_calls_from_it),
		cmocka_unit_test(test_switch_of_stacks_leaves_a_chain_incomplete),
		cmocka_unit_test(test_names_match_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
