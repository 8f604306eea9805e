/*
 * Works under a deep stack, which it reaches by two paths in turn, too quickly for a sample to see
 * the way down. Both leave the same frames at the same addresses, but for the outermost. The
 * function at the bottom tells the path: a stack is right if it is
 *
 *     main or thread_main, take_turns, by_left, descend (`levels` times), work_left
 *
 * or the same with right. Arguments are NAME=NUMBER, with the names of `settings` below.
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "phases.h"

#define MOST_THREADS 64

static long levels = 100, total = 500, left = 100000, right = 100000, jitter, rest, hole, threads,
	    processes;

static const struct {
	const char *name;
	long *value;
} settings[] = {
	{ "levels=", &levels },	      /* of about 1 KB each */
	{ "total=", &total },	      /* milliseconds of CPU time for each thread or process */
	{ "left=", &left },	      /* microseconds of each visit by the left path */
	{ "right=", &right },	      /* and by the right; 0 for none */
	{ "jitter=", &jitter },	      /* if 1, visits vary at random, up to twice as long */
	{ "rest=", &rest },	      /* microseconds of shallow work after each visit */
	{ "hole=", &hole },	      /* bytes of an array at the bottom that is never touched */
	{ "threads=", &threads },     /* at the same time */
	{ "processes=", &processes }, /* one after the other */
};

static long microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec % 1000 * 1000000 + now.tv_nsec / 1000;
}

/* A pause, as when the thread waits for a CPU, counts for little. */
static inline __attribute__((always_inline)) void spin(long duration)
{
	for (long before = microseconds(CLOCK_MONOTONIC); duration > 0;) {
		KEEP(leaf(1));

		long now = microseconds(CLOCK_MONOTONIC);

		duration -= now >= before && now - before < 200 ? now - before : 200;
		before = now;
	}
}

FUNCTION void work_left(long duration)
{
	spin(duration);
	KEEP(1);
}

FUNCTION void work_right(long duration)
{
	spin(duration);
	KEEP(2);
}

FUNCTION void work_shallow(long duration)
{
	spin(duration);
	KEEP(3);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FUNCTION void descend(long more, void (*work)(long), long duration)
{
	char room[1000];

	KEEP(room);
	if (more > 1) {
		descend(more - 1, work, duration);
	} else {
		KEEP(__builtin_alloca((size_t)hole));
		work(duration);
	}
	KEEP(room);
}

FUNCTION void by_left(long duration)
{
	descend(levels, work_left, duration);
	KEEP(1);
}

FUNCTION void by_right(long duration)
{
	descend(levels, work_right, duration);
	KEEP(2);
}

FUNCTION void take_turns(void)
{
	unsigned seed = (unsigned)microseconds(CLOCK_MONOTONIC);

	for (long spent = 0, turn = 0; spent < total * 1000; turn++) {
		long duration = turn % 2 ? right : left;

		if (!duration)
			continue;
		if (jitter)
			duration = 1 + rand_r(&seed) % (2 * duration);
		if (turn % 2)
			by_right(duration);
		else
			by_left(duration);
		work_shallow(rest);
		spent += duration + rest;
	}
}

FUNCTION void *thread_main(void *unused)
{
	take_turns();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t started[MOST_THREADS];
	pthread_attr_t attributes;

	for (int i = 1; i < argc; i++) {
		for (size_t j = 0; j < sizeof(settings) / sizeof(*settings); j++) {
			size_t length = strlen(settings[j].name);

			if (!strncmp(argv[i], settings[j].name, length))
				*settings[j].value = strtol(argv[i] + length, NULL, 10);
		}
	}
	leaf_rounds = 5000;
	if (threads > MOST_THREADS)
		return 2;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 4 << 20);
	for (long i = 0; i < threads; i++)
		pthread_create(&started[i], &attributes, thread_main, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(started[i], NULL);
	for (; processes > 1 && fork(); processes--)
		wait(NULL);
	if (!threads)
		take_turns();
	return 0;
}
