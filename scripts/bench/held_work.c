/*
 * Usage: held_work SECONDS IDLE_THREADS
 *
 * Reads the clock in a loop under 32 KB of stack, so that whatever takes the CPU away shows as a
 * gap. Prints the share of the time that was lost, and then the microseconds of each gap in which
 * the thread had been stopped: it never sleeps by itself.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define LEAST_GAP 1e-6
#define MOST_HOLDS 100000

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long stops(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(int count, char **words)
{
	static double holds[MOST_HOLDS];
	volatile unsigned long stack[4096];
	size_t held = 0;
	double lost = 0;
	pthread_t thread;

	if (count != 3)
		return 2;
	for (unsigned i = 0; i < 4096; i++)
		stack[i] = i;
	for (long left = strtol(words[2], NULL, 10); left--;)
		pthread_create(&thread, NULL, idle, NULL);
	usleep(100000);

	double seconds = strtod(words[1], NULL), last = now(), end = last + seconds;

	for (long seen = stops(); last < end;) {
		double gap = now() - last;

		last += gap;
		if (gap < LEAST_GAP)
			continue;
		lost += gap;

		long before = seen;

		if ((seen = stops()) != before && held < MOST_HOLDS)
			holds[held++] = gap;
		last = now();
	}
	printf("%f\n", lost / seconds + (double)stack[0]);
	for (size_t i = 0; i < held; i++)
		printf("%f\n", holds[i] * 1e6);
	return 0;
}
