/*
 * Usage: known_shares SHAPE MILLISECONDS [ARGUMENT...]
 *
 * Spends about that much CPU time under first() and second(), in a way that may mislead a sampler.
 * Each process ends by printing the nanoseconds that the kernel billed it for under each.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone, no_icf))
#define MICROSECOND 1000LL
#define MILLISECOND 1000000LL
#define SECOND 1000000000LL

typedef void work(long long amount);

static atomic_llong spent[2];
static long long budget;
static char **arguments;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

KEEP static void spin(long long duration)
{
	for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + duration;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;) {
		for (volatile int i = 0; i < 30000; i++)
			continue;
	}
}

#define ACCOUNT(name, index)                                                                       \
	KEEP static void name(work *job, long long amount)                                         \
	{                                                                                          \
		long long start = now(CLOCK_THREAD_CPUTIME_ID);                                    \
                                                                                                   \
		job(amount);                                                                       \
		spent[index] += now(CLOCK_THREAD_CPUTIME_ID) - start;                              \
	}
ACCOUNT(first, 0)
ACCOUNT(second, 1)

static int lasts(void)
{
	return spent[0] + spent[1] < budget;
}

/* Sleeps until the next moment that is `offset` past a multiple of `period`. */
KEEP static void await(long long period, long long offset)
{
	long long time = (now(CLOCK_MONOTONIC) - offset) / period * period + period + offset;

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ time / SECOND, time % SECOND }, NULL);
}

static void *follow_at_a_third(void *unused)
{
	prctl(PR_SET_NAME, "lighter");
	while (lasts() || 3 * spent[1] < spent[0]) {
		if (3 * spent[1] < spent[0])
			second(spin, MILLISECOND);
		else
			await(MILLISECOND, 0);
	}
	return unused;
}

static void *burst(void *unused)
{
	for (; lasts(); await(2 * MILLISECOND, 0))
		second(spin, 300 * MICROSECOND);
	return unused;
}

static void beside(void *(*other)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, other, NULL);
	while (lasts())
		first(spin, MILLISECOND);
	pthread_join(thread, NULL);
}

static void threads(void)
{
	beside(follow_at_a_third);
}

static void bursts(void)
{
	beside(burst);
}

/* In step with ARGUMENT ticks a second, and with the kernel's own at 100. */
static void timer(void)
{
	long long period = SECOND / atol(arguments[0]);

	while (lasts()) {
		await(period, 0);
		first(spin, period / 10);
		await(period, period / 2);
		second(spin, period * 3 / 10);
	}
}

KEEP static void read_zeros(long long times)
{
	static char zeros[1 << 20];
	static int fd;

	for (fd = fd ? fd : open("/dev/zero", O_RDONLY); times--;) {
		if (read(fd, zeros, sizeof(zeros)) < 0)
			exit(3);
	}
}

/* One call that no signal cuts short, and that takes several periods. */
KEEP static void populate(long long size)
{
	munmap(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		    -1, 0),
	       size);
}

KEEP static void fault(long long size)
{
	volatile char *area =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long long at = 0; at < size; at += 4096)
		area[at] = 1;
	munmap((void *)area, size);
}

static void by_turns(work *job, long long amount)
{
	while (lasts()) {
		second(job, amount);
		first(spin, spent[1] - spent[0]);
	}
}

static void calls(void)
{
	by_turns(read_zeros, 20);
}

static void long_calls(void)
{
	by_turns(populate, 64 << 20);
}

static void faults(void)
{
	by_turns(fault, 1 << 20);
}

static void run_library(long long which)
{
	void *library = dlopen(arguments[which], RTLD_NOW);
	void (*const *functions)(void) = library ? dlsym(library, "functions") : NULL;

	if (!functions)
		exit(3);
	for (long i = atol(arguments[2 + which]); i--;)
		functions[i % 64]();
	dlclose(library);
}

/* Two builds of swapped_library.c take turns at one address, for ARGUMENTS 3 and 4 calls. */
static void libraries(void)
{
	while (lasts()) {
		first(run_library, 0);
		second(run_library, 1);
	}
}

static void only_first(void)
{
	first(spin, budget);
}

static void only_second(void)
{
	second(spin, budget);
}

/* Its child's child leaves the session and outlives its parent, as a daemon does. */
static void daemon_(void)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		exit(3);
	if (!fork()) {
		if (setsid() > 0 && !fork())
			only_second();
		else
			_exit(0);
		return;
	}
	close(ends[1]);
	if (wait(NULL) < 0 || read(ends[0], &byte, 1))
		exit(3);
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *wake_late(void *unused)
{
	usleep(500000);
	second(spin, budget);
	return unused;
}

/* ARGUMENT threads sleep, and then the last of them works. */
static void idle(void)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (long left = atol(arguments[0]); left--;)
		pthread_create(&thread, &small, left ? sleep_for_ever : wake_late, NULL);
	pthread_join(thread, NULL);
}

static void tell(void)
{
	printf("%lld %lld\n", (long long)spent[0], (long long)spent[1]);
	fflush(stdout);
}

static void *execute(void *unused)
{
	only_first();
	tell();
	execv(arguments[0], arguments);
	return unused;
}

/* A thread other than the main one executes the ARGUMENTs. */
static void exec(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, execute, NULL);
	pthread_join(thread, NULL);
	exit(3);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "threads", threads },
		{ "bursts", bursts },
		{ "timer", timer },
		{ "calls", calls },
		{ "long_calls", long_calls },
		{ "faults", faults },
		{ "libraries", libraries },
		{ "first", only_first },
		{ "second", only_second },
		{ "daemon", daemon_ },
		{ "idle", idle },
		{ "exec", exec },
	};

	for (size_t i = 0; count >= 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(words[1], shapes[i].name) != 0)
			continue;
		budget = atol(words[2]) * MILLISECOND;
		arguments = words + 3;
		shapes[i].run();
		tell();
		return 0;
	}
	return 2;
}
