/*
 * Usage: halves SHAPE PHASE_MS ROUNDS
 *
 * Spends as much CPU time in costly(), whose stack is full of words that do not compress, as in
 * cheap(). Each runs ROUNDS times for PHASE_MS. SHAPE says where:
 *   alternate   by turns, in one thread
 *   threads     in two threads at once
 *   processes   in two processes at once
 *   brief       by turns, each phase in a new thread
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOISE_WORDS 1500
#define SEPARATE __attribute__((noinline, noclone))
#define LONGEST_ROUND 4000 /* microseconds: a virtual machine may bill a pause to the program */

struct budget {
	long left, seen; /* microseconds of this thread's time */
};

static long phase;

static inline long thread_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int lasts(struct budget *budget)
{
	long spent = thread_time() - budget->seen;

	budget->seen += spent;
	budget->left -= spent < LONGEST_ROUND ? spent : LONGEST_ROUND;
	return budget->left > 0;
}

SEPARATE static void *costly(void *unused)
{
	volatile uint64_t words[NOISE_WORDS];
	uint64_t state = (uint64_t)clock();

	for (struct budget budget = { phase * 1000, thread_time() }; lasts(&budget);) {
		for (int pass = 0; pass < 40; pass++) {
			for (int i = 0; i < NOISE_WORDS; i++)
				words[i] = state = state * 6364136223846793005ULL + 1;
		}
	}
	return words[0] ? unused : NULL;
}

SEPARATE static void *cheap(void *unused)
{
	static volatile unsigned sum;

	for (struct budget budget = { phase * 1000, thread_time() }; lasts(&budget);) {
		for (unsigned i = 0; i < 50000; i++)
			sum += i;
	}
	return unused;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		exit(1);
	return thread;
}

static void run_round(const char *shape)
{
	if (!strcmp(shape, "alternate")) {
		costly(NULL);
		cheap(NULL);
	} else if (!strcmp(shape, "threads")) {
		pthread_t other = start(costly);

		cheap(NULL);
		pthread_join(other, NULL);
	} else if (!strcmp(shape, "brief")) {
		pthread_join(start(costly), NULL);
		pthread_join(start(cheap), NULL);
	} else if (fork() == 0) {
		costly(NULL);
		_exit(0);
	} else {
		cheap(NULL);
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	phase = atol(argv[2]);
	for (long rounds = atol(argv[3]); rounds > 0; rounds--)
		run_round(argv[1]);
	return 0;
}
