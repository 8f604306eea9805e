/*
 * Sleeps in known places, and prints "NAME NANOSECONDS" for each: how long its threads were there,
 * less the time that they ran or waited for a CPU. The first argument is one of these:
 *
 *   turns COUNT LONG SHORT SPIN   so many turns of two sleeps and some work, in microseconds
 *   crowd COUNT    so many threads that sleep for good. Then it says "ready", and obeys its input:
 *                  at 'm' one of them moves to another place, and at its end the program ends.
 *   frames         one sleep in a frame whose size varies, and one below a frame of stale calls
 */
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PLACE __attribute__((noipa))

static volatile long sink;
static sem_t never, move;

static long long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Of the calling thread, from some start. */
static long long time_asleep(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	long long waited = 0;

	if (file) {
		if (fscanf(file, "%*s %lld", &waited) != 1)
			waited = 0;
		fclose(file);
	}
	return read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_THREAD_CPUTIME_ID) - waited;
}

PLACE static void nap(long microseconds)
{
	nanosleep(&(struct timespec){ microseconds / 1000000, microseconds % 1000000 * 1000 },
		  NULL);
	sink++;
}

/* These two have equal frames, so only the stack tells them apart. */
PLACE static void long_wait(long microseconds)
{
	nap(microseconds);
	sink++;
}

PLACE static void short_wait(long microseconds)
{
	nap(microseconds);
	sink++;
}

PLACE static void spin(long microseconds)
{
	for (long long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000LL;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
		for (int i = 0; i < 20000; i++)
			sink++;
	}
}

PLACE static void turns(char **numbers)
{
	long long in_long = 0, in_short = 0;

	for (long left = atol(numbers[0]); left--;) {
		long long start = time_asleep();

		long_wait(atol(numbers[1]));

		long long middle = time_asleep();

		short_wait(atol(numbers[2]));
		in_long += middle - start;
		in_short += time_asleep() - middle;
		spin(atol(numbers[3]));
	}
	printf("long_wait %lld\nshort_wait %lld\n", in_long, in_short);
}

PLACE static void stay(sem_t *semaphore)
{
	sem_wait(semaphore);
	sink++;
}

PLACE static void stay_moved(void)
{
	printf("moved %lld\n", read_clock(CLOCK_MONOTONIC));
	stay(&never);
	sink++;
}

PLACE static void *member(void *moves)
{
	stay(moves ? &move : &never);
	stay_moved();
	return NULL;
}

PLACE static void crowd(long count)
{
	pthread_attr_t small;
	pthread_t thread;
	char order;

	sem_init(&never, 0, 0);
	sem_init(&move, 0, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	while (count--)
		pthread_create(&thread, &small, member, (void *)(long)!count);
	puts("ready");
	while (read(0, &order, 1) == 1) {
		if (order == 'm')
			sem_post(&move);
	}
}

PLACE static void varying_frame(size_t size)
{
	char *room = memset(alloca(size), 1, size);

	nap(300000);
	sink += room[sink % size];
}

PLACE static void leave_calls(int depth)
{
	if (depth)
		leave_calls(depth - 1);
	else
		nap(0);
	sink++;
}

PLACE static void stale_frame(void)
{
	volatile char untouched[2000];

	untouched[0] = 0;
	nap(300000);
	sink += untouched[0];
}

int main(int count, char **words)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (!strcmp(words[1], "turns")) {
		turns(words + 2);
	} else if (!strcmp(words[1], "crowd")) {
		crowd(atol(words[2]));
	} else {
		varying_frame(100 * count);
		leave_calls(20);
		stale_frame();
	}
	return sink < 0;
}
