/*
 * The main thread works while another waits in epoll_wait() and a third in pause(). A child sends
 * signals that the process ignores. Prints how many, how often the wait failed, and whether the
 * third thread is traced.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SIGNALS 1000

static volatile int failures, pausing;

static void *wait_for_events(void *unused)
{
	int epoll = epoll_create1(0);

	for (struct epoll_event event;;)
		failures += epoll_wait(epoll, &event, 1, -1) < 0;
	return unused;
}

static void *wait_for_nothing(void *unused)
{
	pausing = gettid();
	pause();
	return unused;
}

__attribute__((noinline)) static void work(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

int main(void)
{
	pid_t parent = getpid();
	pthread_t thread;
	char text[256];
	int tracer = -1;

	pthread_create(&thread, NULL, wait_for_events, NULL);
	pthread_create(&thread, NULL, wait_for_nothing, NULL);
	while (!pausing || clock() < CLOCKS_PER_SEC / 10)
		work();
	if (!fork()) {
		for (int i = 0; i < SIGNALS; i++) {
			usleep(300);
			kill(parent, SIGWINCH);
		}
		_exit(0);
	}
	while (waitpid(-1, NULL, WNOHANG) == 0)
		work();
	snprintf(text, sizeof(text), "/proc/self/task/%d/status", pausing);
	for (FILE *status = fopen(text, "r"); fgets(text, sizeof(text), status);)
		sscanf(text, "TracerPid: %d", &tracer);
	return printf("%d %d %d\n", SIGNALS, failures, tracer) < 0;
}
