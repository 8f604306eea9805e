/*
 * Usage: relay CHAINS FILE
 *
 * Each chain is a thread that makes its successor after a moment, and lingers until there are
 * enough newer ones. Once FILE exists, the newest thread of each chain feeds the test module one
 * byte on each of two CPUs. A thread that is not traced cannot, and the exit status says so.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PAUSE_US 4000
#define LINGER_US 30000
#define TRIES 5000

static const char *signal_file;
static sem_t finished;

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

static void *run(void *unused);

static void make_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		exit(2);
	pthread_detach(thread);
}

static void *run(void *unused)
{
	usleep(PAUSE_US);
	if (access(signal_file, F_OK)) {
		make_thread();
		usleep(LINGER_US);
		return unused;
	}
	feed_on(0);
	feed_on(1);
	sem_post(&finished);
	return unused;
}

int main(int count, char **words)
{
	int chains = count == 3 ? atoi(words[1]) : 0;

	signal_file = words[count - 1];
	sem_init(&finished, 0, 0);
	for (int i = 0; i < chains; i++)
		make_thread();
	for (int i = 0; i < chains; i++)
		sem_wait(&finished);
	return !chains;
}
