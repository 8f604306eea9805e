/*
 * Usage: brood FILE
 *
 * Its newest lasting thread keeps making threads, while many older ones make attaching slow. It
 * prints a line once that is so. When FILE exists, each young thread feeds the test module a byte
 * on each of two CPUs. A thread that is not traced cannot, and the exit status says so.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define IDLE_THREADS 40
#define YOUNG_THREADS 16
#define TRIES 10000

static struct young {
	pthread_t thread;
	sem_t woken;
} young[YOUNG_THREADS];
static int feeds;

static pthread_t make_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		exit(2);
	return thread;
}

static void feed_on(int cpu)
{
	int feed = open("/dev/aux_feed", O_WRONLY);
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
	for (int tries = 0; write(feed, "x", 1) != 1; tries++) {
		if (tries == TRIES) {
			fprintf(stderr, "a thread is not traced on CPU %d\n", cpu);
			exit(1);
		}
		usleep(1000);
	}
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *live(void *self)
{
	sem_wait(&((struct young *)self)->woken);
	for (int cpu = 0; feeds && cpu < 2; cpu++)
		feed_on(cpu);
	return NULL;
}

static void retire(struct young *one)
{
	sem_post(&one->woken);
	pthread_join(one->thread, NULL);
}

static void *breed(void *file)
{
	for (int i = 0; i < YOUNG_THREADS; i++) {
		sem_init(&young[i].woken, 0, 0);
		young[i].thread = make_thread(live, &young[i]);
	}
	puts("breeding");
	fflush(stdout);
	for (int i = 0; access(file, F_OK); i = (i + 1) % YOUNG_THREADS) {
		retire(&young[i]);
		young[i].thread = make_thread(live, &young[i]);
		usleep(2000);
	}
	feeds = 1;
	for (int i = 0; i < YOUNG_THREADS; i++)
		retire(&young[i]);
	return NULL;
}

int main(int count, char **words)
{
	for (int i = 0; i < IDLE_THREADS; i++)
		make_thread(idle, NULL);
	return pthread_join(make_thread(breed, words[count - 1]), NULL);
}
