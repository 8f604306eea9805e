/* What a function's name says about where a thread's stack begins. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "host/unwind/stack/thread_roots.h"

#undef fail
#include <cmocka.h>

static void check_role(const char *name, enum function_role role)
{
	assert_int_equal(function_role_of(name, true), role);
}

static void test_names_that_only_roots_have(void **state)
{
	static const char *const names[] = {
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
	for (size_t i = 0; i < COUNT_OF(names); i++)
		check_role(names[i], ROLE_THREAD_ROOT);
}

static void test_names_that_other_code_may_have_are_no_proof(void **state)
{
	(void)state;
	check_role("_start", ROLE_USUAL_ROOT);
	check_role("start_thread", ROLE_THREAD_START);
	check_role("thread_start", ROLE_THREAD_START);
}

static void test_start_up_code_has_callers_to_unwind(void **state)
{
	(void)state;
	check_role("main", ROLE_MAIN);
	check_role("__libc_start_call_main", ROLE_PROCESS_START);
	check_role("__libc_start_main", ROLE_PROCESS_START);
	check_role("libc_start_main_stage2", ROLE_PROCESS_START);
}

static void test_clone_is_a_root_only_in_the_thread_that_calls_from_it(void **state)
{
	(void)state;
	check_role("clone3", ROLE_USUAL_ROOT);
	assert_int_equal(function_role_of("clone3", false), ROLE_ORDINARY);
}

static void test_switch_of_stacks_is_no_root(void **state)
{
	(void)state;
	check_role("runtime.systemstack.abi0", ROLE_STACK_SWITCH);
}

static void test_names_match_whole(void **state)
{
	static const char *const names[] = { "", "_star", "main_loop", "runtime.mstart1" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		check_role(names[i], ROLE_ORDINARY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_that_only_roots_have),
		cmocka_unit_test(test_names_that_other_code_may_have_are_no_proof),
		cmocka_unit_test(test_start_up_code_has_callers_to_unwind),
		cmocka_unit_test(test_clone_is_a_root_only_in_the_thread_that_calls_from_it),
		cmocka_unit_test(test_switch_of_stacks_is_no_root),
		cmocka_unit_test(test_names_match_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
