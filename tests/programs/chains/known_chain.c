/*
 * Runs its phases under one chain of calls, with every common shape of frame in it:
 * main, large_frame, dynamic_frame, aligned_frame, float_frame, and recurse three times.
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "phases.h"

/* Debian's libgcc for MIPS needs a floating-point unit even where a program does not. */
#ifdef __mips_soft_float
typedef long real;
#else
typedef double real;
#endif

static volatile sig_atomic_t waiting, handled;
static volatile real weight = (real)1.5;

FUNCTION void in_leaf(void)
{
	PHASE("leaf", KEEP(leaf(1)));
}

FUNCTION void in_vdso(void)
{
	PHASE("vdso", );
}

FUNCTION int compare(const void *a, const void *b)
{
	KEEP(leaf(2));
	return *(const int *)a - *(const int *)b;
}

FUNCTION void in_callback(void)
{
	int numbers[] = { 3, 1, 2 };

	PHASE("callback", qsort(numbers, 3, sizeof(int), compare));
}

FUNCTION __attribute__((cold)) void rarely(void)
{
	KEEP(leaf(4));
}

/* gcc moves what follows the call of a cold function to a part of its own, in_cold.cold. */
FUNCTION void in_cold(int unlikely)
{
	char room[100];

	KEEP(room);
	if (unlikely) {
		rarely();
		PHASE("cold", KEEP(leaf(5)));
	}
	KEEP(room);
}

FUNCTION void in_kernel(void)
{
	static char buffer[1024 * 1024];
	int zero = open("/dev/zero", O_RDONLY);

	PHASE("kernel", KEEP(leaf(read(zero, buffer, sizeof(buffer)))));
	close(zero);
}

FUNCTION void handler(int number)
{
	(void)number;
	if (!waiting || handled)
		return;
	PHASE("signal", KEEP(leaf(3)));
	handled = 1;
}

/* A leaf, so its return address is found only in the registers that the signal saved. */
FUNCTION void interrupted(void)
{
	waiting = 1;
	while (!handled)
		continue;
	waiting = 0;
}

#ifdef WITHOUT_RESTORER
/* C libraries bring their own return from a handler. Without one, arm's kernel supplies it. */
static void set_bare_action(int number, const struct sigaction *action)
{
	unsigned long fields[5] = { (unsigned long)action->sa_handler,
				    (unsigned long)action->sa_flags };

	syscall(SYS_rt_sigaction, number, fields, NULL, 8);
}
#define sigaction(number, action, old) set_bare_action(number, action)
#endif

/* x86, arm and MIPS have one kind of signal frame with SA_SIGINFO and another without. */
FUNCTION void in_signal(int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct itimerval often = { { 0, 20000 }, { 0, 2000 } };
	struct itimerval never = { { 0, 0 }, { 0, 0 } };

	handled = 0;
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	interrupted();
	setitimer(ITIMER_REAL, &never, NULL);
}

FUNCTION void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1) {
		recurse(depth - 1);
	} else {
		in_leaf();
		in_vdso();
		in_callback();
		in_cold(depth);
		in_kernel();
		if (phase_time) {
			in_signal(0);
			in_signal(SA_SIGINFO);
		}
	}
	KEEP(&depth);
}

/* Keeps values in floating-point registers that it has to save. */
FUNCTION void float_frame(real a, real b)
{
	recurse(3);
	weight = weight * a + b;
}

FUNCTION void aligned_frame(void)
{
	_Alignas(128) char aligned[128] = "";

	float_frame(weight, weight);
	KEEP(aligned);
}

FUNCTION void dynamic_frame(size_t size)
{
	char *room = memset(alloca(size), 1, size);

	KEEP(room);
	aligned_frame();
	KEEP(room);
}

FUNCTION void large_frame(void)
{
	char room[5000];

	KEEP(memset(room, 1, phase_time ? sizeof(room) : 1));
	dynamic_frame(300);
	KEEP(room);
}

int main(int argc, char **argv)
{
	plan_phases(argc, argv);
	large_frame();
	return 0;
}
