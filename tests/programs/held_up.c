/*
 * Threads that hold each other up in known ways, once each. All run on CPU 0.
 *
 *   held_up chain      top waits for outer's lock, outer for inner's, and meddler preempts inner
 *   held_up inherit    the same, with locks that lend the waiter's priority to their holder
 *   held_up promoted   a thread raises its own priority while it runs, and so delays the sleeper
 *   held_up spin MS    a real-time process that is busy for so long, and exits
 *   held_up tick N     a real-time process that sleeps for a millisecond N times
 *   held_up periods N  N periods of SCHED_DEADLINE, each ended by a yield; one overruns its runtime
 *   held_up stepped    sleeps until a time of day, and a thread steps the clock past that
 *   held_up timerfd    a thread awaits a timerfd while meddler, which ranks below it, is busy
 *   held_up both N     like tick, with a second thread and a child that do so too
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa))
#define MILLISECOND 1000000LL

pthread_mutex_t outer_lock, inner_lock;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static void rank(int priority)
{
	syscall(SYS_sched_setscheduler, 0, SCHED_FIFO, &priority);
}

static void become(const char *name, int priority)
{
	prctl(PR_SET_NAME, name);
	rank(priority);
}

NAMED static void spin(long milliseconds)
{
	for (long long end = now() + milliseconds * MILLISECOND; now() < end;) {
		for (volatile int i = 0; i < 3000; i++)
			continue;
	}
}

NAMED static void nap(long milliseconds)
{
	usleep((useconds_t)milliseconds * 1000);
}

static void *inner(void *unused)
{
	become("inner", 10);
	nap(10);
	pthread_mutex_lock(&inner_lock);
	spin(15);
	pthread_mutex_unlock(&inner_lock);
	return unused;
}

static void *outer(void *unused)
{
	become("outer", 20);
	nap(13);
	pthread_mutex_lock(&outer_lock);
	pthread_mutex_lock(&inner_lock);
	pthread_mutex_unlock(&inner_lock);
	pthread_mutex_unlock(&outer_lock);
	return unused;
}

NAMED static void *meddle(void *unused)
{
	become("meddler", 50);
	nap(19);
	spin(40);
	return unused;
}

static void *top(void *unused)
{
	become("top", 80);
	nap(16);
	pthread_mutex_lock(&outer_lock);
	pthread_mutex_unlock(&outer_lock);
	return unused;
}

static void *climb(void *unused)
{
	become("climber", 10);
	nap(10);
	rank(90);
	spin(30);
	return unused;
}

static void *sleep_through(void *unused)
{
	become("sleeper", 80);
	nap(20);
	return unused;
}

NAMED static void *tick(void *count)
{
	for (intptr_t left = (intptr_t)count; left--;)
		nap(1);
	return NULL;
}

static void *tick_second(void *count)
{
	become("second", 80);
	return tick(count);
}

static void work_in_periods(intptr_t count)
{
	struct {
		uint32_t size, policy;
		uint64_t flags, unused, runtime, deadline, period;
	} policy = { sizeof(policy), SCHED_DEADLINE, .runtime = 5 * MILLISECOND,
		     .deadline = 40 * MILLISECOND, .period = 40 * MILLISECOND };

	prctl(PR_SET_NAME, "periodic");
	if (syscall(SYS_sched_setattr, 0, &policy, 0))
		exit(1);
	for (intptr_t i = 0; i < count; i++) {
		spin(i == count / 2 ? 15 : 1);
		sched_yield();
	}
}

static void *step_clock(void *unused)
{
	struct timespec time;

	nap(1500);
	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec += 2;
	clock_settime(CLOCK_REALTIME, &time);
	return unused;
}

static void *sleep_by_wall_clock(void *unused)
{
	struct timespec time;

	become("alarm", 80);
	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec += 2;
	clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &time, NULL);
	return unused;
}

static void *await_timerfd(void *unused)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t count;

	become("reader", 80);
	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 30 * MILLISECOND },
			NULL);
	if (read(timer, &count, sizeof(count)) < 0)
		exit(1);
	return unused;
}

static void run_all(void *(*const *bodies)(void *), size_t count)
{
	pthread_t threads[4];

	rank(99);
	for (size_t i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, bodies[i], NULL);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int count, char **words)
{
	void *number = (void *)(intptr_t)(count > 2 ? atol(words[2]) : 0);
	pthread_mutexattr_t kind;
	pthread_t second;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_mutexattr_init(&kind);
	if (!strcmp(words[1], "inherit"))
		pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&outer_lock, &kind);
	pthread_mutex_init(&inner_lock, &kind);
	if (!strcmp(words[1], "spin")) {
		become("spinner", 90);
		spin((intptr_t)number);
	} else if (!strcmp(words[1], "tick")) {
		become("ticker", 80);
		tick(number);
	} else if (!strcmp(words[1], "both")) {
		int child = fork();

		become(child ? "first" : "child", 80);
		if (child)
			pthread_create(&second, NULL, tick_second, number);
		tick(number);
		if (child)
			pthread_join(second, NULL);
		wait(NULL);
	} else if (!strcmp(words[1], "periods")) {
		work_in_periods((intptr_t)number);
	} else if (!strcmp(words[1], "stepped")) {
		run_all((void *(*const[])(void *)){ step_clock, sleep_by_wall_clock }, 2);
	} else if (!strcmp(words[1], "timerfd")) {
		run_all((void *(*const[])(void *)){ meddle, await_timerfd }, 2);
	} else if (!strcmp(words[1], "promoted")) {
		run_all((void *(*const[])(void *)){ climb, sleep_through }, 2);
	} else {
		run_all((void *(*const[])(void *)){ inner, outer, meddle, top }, 4);
	}
	return 0;
}
