/*
 * Sleeps of 10 ms, after each of which the thread waits some 20 ms for its CPU. It needs root, two
 * CPUs, and the named pipes "ask" and "answer".
 *
 *   known_ready hog       takes CPU 0 whenever it is asked to
 *   known_ready sleeper   prints each sleep: its function, the time that it took, and how much of
 *                         that the kernel counts as waiting for a CPU
 *   known_ready rally     two threads on two CPUs wake each other as fast as they can
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))
#define MS 1000000LL
#define ROUNDS 4
#define STROKES 1000

static int ask, answer, bell[2], back[2];

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static long long time_ready(void)
{
	long long used, waited;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");

	if (!file || fscanf(file, "%lld %lld", &used, &waited) != 2)
		abort();
	fclose(file);
	return waited;
}

static void place(int cpu, int priority)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) ||
	    pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER,
				  &(struct sched_param){ .sched_priority = priority }))
		abort();
}

static void put(int fd, char byte)
{
	if (write(fd, &byte, 1) != 1)
		abort();
}

KEPT static char get(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		abort();
	return byte;
}

KEPT static void hog_cpu(long long time)
{
	for (long long end = now() + time; now() < end;)
		;
}

static void hog_cpu_until_answer(void)
{
	int waiting = 0;

	for (long long end = now() + 200 * MS; !waiting && now() < end;)
		ioctl(answer, FIONREAD, &waiting);
}

/* At its low priority it runs only once the sleeper is asleep. */
static void hog(void)
{
	for (;;) {
		place(0, 5);

		char kind = get(ask);

		place(0, 50);
		hog_cpu(10 * MS);
		if (kind == 'o')
			put(answer, 0);
		if (kind == 'c')
			hog_cpu_until_answer();
		hog_cpu(20 * MS);
	}
}

static void *ring(void *unused)
{
	pthread_setname_np(pthread_self(), "ringer");
	place(1, 10);
	for (;;) {
		get(back[0]);
		usleep(10000);
		put(answer, 0);
	}
	return unused;
}

KEPT static int by_timer(void)
{
	put(ask, 't');
	return usleep(10000) + 1;
}

KEPT static int by_outsider(void)
{
	put(ask, 'o');
	return get(answer) + 1;
}

KEPT static int by_other_cpu(void)
{
	put(ask, 'c');
	put(back[1], 0);
	return get(answer) + 2;
}

static void measure(const char *name, int (*sleep_once)(void))
{
	long long start = now(), ready = time_ready();

	sleep_once();
	ready = time_ready() - ready;
	printf("%s %lld %lld\n", name, now() - start, ready);
}

static void sleeper(void)
{
	pthread_t ringer;

	get(STDIN_FILENO);
	pthread_create(&ringer, NULL, ring, NULL);
	place(0, 10);
	usleep(20000);
	for (int round = 0; round < ROUNDS; round++) {
		measure("by_timer", by_timer);
		measure("by_outsider", by_outsider);
		measure("by_other_cpu", by_other_cpu);
	}
}

static void *return_strokes(void *unused)
{
	place(1, 0);
	for (int i = 0; i < STROKES; i++)
		put(back[1], get(bell[0]));
	return unused;
}

static void rally(void)
{
	pthread_t partner;

	pthread_create(&partner, NULL, return_strokes, NULL);
	place(0, 0);
	for (int i = 0; i < STROKES; i++) {
		put(bell[1], 0);
		get(back[0]);
	}
	pthread_join(partner, NULL);
}

int main(int count, char **words)
{
	ask = open("ask", O_RDWR);
	answer = open("answer", O_RDWR);
	if (count != 2 || ask < 0 || answer < 0 || pipe(bell) || pipe(back))
		return 1;
	if (!strcmp(words[1], "hog"))
		hog();
	else if (!strcmp(words[1], "rally"))
		rally();
	else
		sleeper();
	return 0;
}
