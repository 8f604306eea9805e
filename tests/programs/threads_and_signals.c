/* Prints what the C library answers to the calls on threads, signals and the vDSO that perflet
 * makes. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 8

struct worker {
	pthread_t thread;
	int number, kept_number, cpus;
};

static int ready[2], go[2];
static volatile sig_atomic_t signal_sum;

/* Its errno must last while the other threads set theirs. */
static void *work(void *context)
{
	struct worker *worker = context;
	volatile char deep[100000];
	cpu_set_t cpus;
	char byte = 0;

	deep[0] = deep[sizeof(deep) - 1] = 0;
	errno = worker->number;
	if (write(ready[1], &byte, 1) != 1 || read(go[0], &byte, 1) != 1)
		return NULL;
	worker->kept_number = errno;
	worker->cpus = sched_getaffinity(0, sizeof(cpus), &cpus) ? -1 : CPU_COUNT(&cpus);
	return NULL;
}

static void try_threads(int round)
{
	const struct sched_param plain = { 0 }, impossible = { .sched_priority = 1000 };
	struct worker workers[WORKERS] = { 0 };
	char bytes[WORKERS] = "";
	struct timespec deadline, now;
	cpu_set_t one = { 0 };

	close(-1);
	for (int i = 0; i < WORKERS; i++) {
		workers[i].number = 100 * round + i;
		printf("create %d\n", pthread_create(&workers[i].thread, NULL, work, &workers[i]));
		printf("ready %zd, errno %d\n", read(ready[0], bytes, 1), errno);
	}
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (deadline.tv_nsec += 5000000) / 1000000000;
	deadline.tv_nsec %= 1000000000;
	printf("timed join %d\n", pthread_timedjoin_np(workers[0].thread, NULL, &deadline));
	clock_gettime(CLOCK_REALTIME, &now);
	printf("early %d\n", now.tv_sec == deadline.tv_sec && now.tv_nsec < deadline.tv_nsec);
	CPU_SET(sched_getcpu(), &one);
	printf("affinity %d\n", pthread_setaffinity_np(workers[1].thread, sizeof(one), &one));
	printf("policy %d\n", pthread_setschedparam(workers[2].thread, SCHED_BATCH, &plain));
	printf("own policy %d\n", pthread_setschedparam(pthread_self(), SCHED_FIFO, &impossible));
	printf("go %zd\n", write(go[1], bytes, WORKERS));
	for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
		printf("join %d", pthread_join(worker->thread, NULL));
		printf(", errno %d, CPUs %d\n", worker->kept_number, worker->cpus);
	}
}

static void add_signal(int number)
{
	signal_sum += number;
}

static void add_signal_from_facts(int number, siginfo_t *facts, void *context)
{
	(void)number, (void)context;
	signal_sum += 100 * facts->si_signo;
}

static void try_signals(void)
{
	const struct sigaction action = { .sa_sigaction = add_signal_from_facts,
					  .sa_flags = SA_SIGINFO };
	int status;

	printf("first %d\n", signal(SIGUSR1, add_signal) == SIG_DFL);
	printf("action %d\n", sigaction(SIGUSR2, &action, NULL));
	raise(SIGUSR1);
	raise(SIGUSR2);
	printf("sum %d, last %d\n", signal_sum, signal(SIGUSR1, SIG_DFL) == add_signal);
	if (!fork())
		_exit(raise(SIGUSR1));
	wait(&status);
	printf("child %#x\n", status);
}

void *__vdsosym(const char *version, const char *name);

/* The names are x86's, since an emulator gives no vDSO. */
static void try_vdso(void)
{
	const char *const names[] = { "__vdso_clock_gettime", "__vdso_getcpu", "absent" };

	for (int i = 0; i < 3; i++) {
		unsigned long address = (unsigned long)__vdsosym("LINUX_2.6", names[i]);

		printf("%s at %#lx\n", names[i],
		       address ? address - getauxval(AT_SYSINFO_EHDR) : 0);
	}
}

int main(void)
{
	if (pipe(ready) || pipe(go))
		return 1;
	for (int round = 1; round <= 3; round++)
		try_threads(round);
	try_signals();
	try_vdso();
	puts("done");
}
