/* Who counts as another tracer, while one attaches and detaches as fast as it can. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* base/error.h has its own */

#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/samplers/ptrace/tracer.h"

#define CHECKS 3000

static int start_target(void)
{
	int pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (;;)
		pause();
}

/* Returns once it has attached for the first time. */
static int start_tracer(int target, const char *name, bool stays)
{
	int ready[2];
	char byte;

	assert_int_equal(pipe(ready), 0);

	int pid = fork();

	if (pid) {
		close(ready[1]);
		assert_int_equal(read(ready[0], &byte, 1), 0);
		close(ready[0]);
		return pid;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	for (;;) {
		if (!thread_command(target, PTRACE_SEIZE, 0))
			_exit(1);
		close(ready[1]);
		if (stays)
			pause();
		thread_command(target, PTRACE_INTERRUPT, 0);
		waitpid(target, NULL, 0);
		thread_command(target, PTRACE_DETACH, 0);
	}
}

static int count_refusals(const char *tracer_name, bool stays)
{
	int target = start_target(), tracer = start_tracer(target, tracer_name, stays);
	int refusals = 0;
	struct error err;

	for (int i = 0; i < CHECKS; i++)
		refusals += permission_check(target, &err) < 0;
	kill(tracer, SIGKILL);
	waitpid(tracer, NULL, 0);
	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	return refusals;
}

static void another_perflet_is_never_taken_for_a_debugger(void **state)
{
	(void)state;
	assert_int_equal(count_refusals(TRACER_NAME, false), 0);
}

static void a_debugger_always_is(void **state)
{
	(void)state;
	assert_int_equal(count_refusals("gdb", true), CHECKS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(another_perflet_is_never_taken_for_a_debugger),
		cmocka_unit_test(a_debugger_always_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
