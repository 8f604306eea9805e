/*
 * Usage: odd_targets SHAPE
 *
 *   leaderless   the main thread exits, and another then works for 300 ms
 *   crowd        30 threads share that work
 *   inspected    200 times, a child attaches to the process in the way of LeakSanitizer
 *   replaced     300 times, a thread executes the program again while the main one works; then
 *                that works for 300 ms
 *   server       it works for a minute, and exits if another thread's epoll_wait() returns
 *   fault        process 1 of a new PID namespace writes to address 0
 *
 * `inspected` prints how often the attaching failed, and `fault` the signal that ended the process.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_int step, failures;

__attribute__((noinline)) static void work(long milliseconds)
{
	for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;) {
		for (volatile int i = 0; i < 30000; i++)
			continue;
	}
}

__attribute__((noinline)) static void last_work(void)
{
	work(300);
	exit(0);
}

static void *work_and_exit(void *unused)
{
	last_work();
	return unused;
}

static void *wait_for_events(void *unused)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	exit(3);
	return unused;
}

static int inspect(void *unused)
{
	(void)unused;
	while (!step)
		sched_yield();
	if (ptrace(PTRACE_ATTACH, getppid(), 0, 0)) {
		failures++;
	} else {
		waitpid(getppid(), NULL, __WALL);
		ptrace(PTRACE_DETACH, getppid(), 0, 0);
	}
	step = 0;
	return 0;
}

static void be_inspected(void)
{
	static _Alignas(16) char stack[65536];
	int child = clone(inspect, stack + sizeof(stack), CLONE_VM | CLONE_UNTRACED, NULL);

	prctl(PR_SET_PTRACER, child);
	for (step = 1; step;)
		sched_yield();
	waitpid(child, NULL, __WALL);
}

static void *execute_again(void *words)
{
	char number[16];

	work(1);
	snprintf(number, sizeof(number), "%03d", atoi(getenv("ROUND") ?: "0") + 1);
	setenv("ROUND", number, 1);
	execv("/proc/self/exe", words);
	exit(3);
}

static int fault_as_process_1(void)
{
	int status;

	if (unshare(CLONE_NEWUSER | CLONE_NEWPID))
		return 3;
	if (!fork())
		*(volatile int *)(long)failures = 0;
	alarm(20);
	return wait(&status) < 0 || printf("%d\n", WTERMSIG(status)) < 0;
}

int main(int count, char **words)
{
	const char *shape = words[count - 1];
	pthread_t thread;

	if (!strcmp(shape, "fault"))
		return fault_as_process_1();
	if (!strcmp(shape, "inspected")) {
		for (int round = 0; round < 200; round++) {
			work(3);
			be_inspected();
		}
		return printf("%d\n", failures) < 0;
	}
	if (!strcmp(shape, "server")) {
		pthread_create(&thread, NULL, wait_for_events, NULL);
		work(60000);
	}
	if (!strcmp(shape, "replaced")) {
		if (atoi(getenv("ROUND") ?: "0") == 300)
			last_work();
		pthread_create(&thread, NULL, execute_again, words);
		work(60000);
	}
	for (int left = strcmp(shape, "crowd") ? 1 : 30; left--;)
		pthread_create(&thread, NULL, work_and_exit, NULL);
	if (!strcmp(shape, "leaderless"))
		pthread_exit(NULL);
	pause();
}
