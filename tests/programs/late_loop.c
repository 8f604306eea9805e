/*
 * A 1 kHz control loop, and things that make it late. All run on CPU 0.
 *
 *   late_loop PLANT MISSES   the loop beside a plant, until so many misses or SIGTERM
 *   late_loop rival BURSTS   a process that only gets in the way
 *   late_loop idler SECONDS  one that takes whatever time is left
 *   late_loop promote TID    puts another thread above the loop, as chrt would
 *
 * For each miss it prints four times of CLOCK_MONOTONIC in nanoseconds: when the cycle was due, and
 * when the loop woke, had its lock and was done.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noipa)) /* neither inlined nor merged with its like */
#define MICROSECOND 1000LL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define CYCLE MILLISECOND
#define WORK (300 * MICROSECOND) /* of each cycle */
#define TOO_LATE (2500 * MICROSECOND)
#define BURST (5 * MILLISECOND)
#define PAUSE (15137 * MICROSECOND) /* between bursts, which so hit every part of a cycle */
#define MOST_MISSES 100
#define MOST_CYCLES 20000
#define MOST_FILES 4096

/* At 4 ns an instruction, so many take about as long as a burst. */
#define TIMERS 1500
#define LISTENERS 1500

/* PREEMPT_RT runs interrupts in threads of priority 50. */
enum priority {
	NORMAL = 0,
	LOW = 10,
	MIDDLE = 30,
	LOOP = 40,
	HIGH = 90
};

struct miss {
	long long due, woke, locked, done;
};

static pthread_mutex_t settings_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t planted, middle_may_run;
static volatile sig_atomic_t stopping;

static void check(int succeeded, const char *what)
{
	if (!succeeded) {
		perror(what);
		exit(1);
	}
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec timespec_of(long long time)
{
	return (struct timespec){ time / SECOND, time % SECOND };
}

static void sleep_until(long long time)
{
	struct timespec until = timespec_of(time);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Inlined, so that each caller is a leaf with a name of its own. */
static inline __attribute__((always_inline)) void burn(long long duration)
{
	for (long long end = now() + duration; now() < end;)
		for (volatile int i = 0; i < 300; i++)
			continue;
}

static void become(const char *name, enum priority priority)
{
	struct sched_param parameters = { .sched_priority = priority };

	pthread_setname_np(pthread_self(), name);
	check(!pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER,
				     &parameters),
	      "pthread_setschedparam");
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, function, NULL), "pthread_create");
}

/* A moment, so many cycles from now, at which the loop sleeps. */
static long long while_the_loop_sleeps(int cycles)
{
	return (now() / CYCLE + cycles) * CYCLE + (WORK + CYCLE) / 2;
}

/* Lets the loop start, and then makes a burst after each pause. */
static NAMED void *repeat(void (*burst)(void))
{
	sem_post(&planted);
	for (;;) {
		sleep_until(now() + PAUSE);
		burst();
	}
	return NULL;
}

static NAMED void hog_the_cpu(void)
{
	burn(BURST);
}

static void *plant_thread(void *unused)
{
	become("hog", HIGH);
	return repeat(hog_the_cpu);
}

static NAMED void rival_work(void)
{
	burn(BURST);
}

static NAMED void be_a_rival(int bursts)
{
	become("rival", HIGH);
	while (bursts--) {
		sleep_until(while_the_loop_sleeps(PAUSE / CYCLE));
		rival_work();
	}
}

static NAMED void middle_work(void)
{
	burn(BURST);
}

static void *middle(void *unused)
{
	become("middle", MIDDLE);
	for (;;) {
		sem_wait(&middle_may_run);
		middle_work();
	}
	return NULL;
}

/* By turns, the holder loses the CPU before the loop asks for the lock, and after. */
static NAMED void hold_the_lock(void)
{
	static int turn;

	pthread_mutex_lock(&settings_lock);
	if (turn++ % 2)
		burn(CYCLE);
	sem_post(&middle_may_run);
	pthread_mutex_unlock(&settings_lock);
}

static void *plant_inversion(void *unused)
{
	start_thread(middle);
	become("holder", LOW);
	return repeat(hold_the_lock);
}

/* Needs tests/module/storm.c. */
static void raise_a_storm(void)
{
	int file = open("/sys/module/storm/parameters/rage", O_WRONLY);

	check(file >= 0 && dprintf(file, "%lld", BURST / MICROSECOND) > 0, "rage");
	close(file);
}

static void *plant_storm(void *unused)
{
	become("stormer", LOW);
	return repeat(raise_a_storm);
}

static int timers[TIMERS];

/* They all expire in one interrupt. */
static void expire_timers(void)
{
	/* Time to set them, and for a recorder on this CPU to read of that. */
	long long due = while_the_loop_sleeps(60);
	struct itimerspec setting = { .it_value = timespec_of(due) };

	for (int i = 0; i < TIMERS; i++)
		check(!timerfd_settime(timers[i], TFD_TIMER_ABSTIME, &setting, NULL), "settime");
	sleep_until(due);
}

static void *plant_timers(void *unused)
{
	for (int i = 0; i < TIMERS; i++)
		check((timers[i] = timerfd_create(CLOCK_MONOTONIC, 0)) >= 0, "timerfd_create");
	become("timers", LOW);
	return repeat(expire_timers);
}

static int sender;
static struct sockaddr_in everyone;

static int broadcast_socket(void)
{
	int file = socket(AF_INET, SOCK_DGRAM, 0), one = 1;

	check(file >= 0, "socket");
	setsockopt(file, SOL_SOCKET, SO_BROADCAST, &one, sizeof one);
	setsockopt(file, SOL_SOCKET, SO_REUSEADDR, &one, sizeof one);
	setsockopt(file, SOL_SOCKET, SO_RCVBUF, &one, sizeof one);
	return file;
}

/* One run of the NET_RX softirq offers the packet to each listener on the loopback device. */
static NAMED void broadcast(void)
{
	check(sendto(sender, "", 1, 0, (struct sockaddr *)&everyone, sizeof everyone) == 1,
	      "sendto");
}

/* On PREEMPT_RT a softirq has the priority of the thread that raised it. */
static void *plant_network(void *unused)
{
	everyone = (struct sockaddr_in){ AF_INET, htons(5000), { inet_addr("127.255.255.255") } };
	sender = broadcast_socket();
	for (int i = 0; i < LISTENERS; i++)
		check(!bind(broadcast_socket(), (struct sockaddr *)&everyone, sizeof everyone),
		      "bind");
	become("sender", access("/sys/kernel/realtime", F_OK) ? LOW : HIGH);
	return repeat(broadcast);
}

static void *plant_nothing(void *unused)
{
	sem_post(&planted);
	return NULL;
}

static const struct plant {
	const char *name;
	void *(*thread)(void *);
	enum priority loop;
} plants[] = {
	{ "nothing", plant_nothing, LOOP },	{ "thread", plant_thread, LOOP },
	{ "inversion", plant_inversion, LOOP }, { "storm", plant_storm, LOOP },
	{ "timers", plant_timers, LOOP },	{ "network", plant_network, LOOP },
	{ "normal", plant_nothing, NORMAL }, /* cpu.max holds back no real-time thread */
};

static NAMED void control_step(void)
{
	burn(WORK);
}

static NAMED int control_loop(struct miss *misses, int wanted)
{
	int count = 0;

	for (int i = 0; i < MOST_CYCLES && count < wanted && !stopping; i++) {
		struct miss *cycle = &misses[count];

		cycle->due = (now() + 100 * MICROSECOND) / CYCLE * CYCLE + CYCLE;
		sleep_until(cycle->due);
		cycle->woke = now();
		pthread_mutex_lock(&settings_lock);
		cycle->locked = now();
		pthread_mutex_unlock(&settings_lock);
		control_step();
		cycle->done = now();
		count += cycle->done - cycle->due > WORK + TOO_LATE;
	}
	return count;
}

static const struct plant *plant_named(const char *name)
{
	for (size_t i = 0; i < sizeof plants / sizeof *plants; i++)
		if (!strcmp(plants[i].name, name))
			return &plants[i];
	return NULL;
}

static void stop(int signal_number)
{
	stopping = 1;
}

int main(int argc, char **argv)
{
	static struct miss misses[MOST_MISSES];
	const struct plant *plant;
	cpu_set_t first = { 0 };
	int number, count;

	check(argc == 3, "usage");
	number = atoi(argv[2]);
	CPU_SET(0, &first);
	check(!sched_setaffinity(0, sizeof first, &first), "sched_setaffinity");
	check(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MOST_FILES, MOST_FILES }), "setrlimit");
	check(!mlockall(MCL_CURRENT), "mlockall");
	sem_init(&planted, 0, 0);
	sem_init(&middle_may_run, 0, 0);
	if (!strcmp(argv[1], "rival")) {
		be_a_rival(number);
		return 0;
	}
	if (!strcmp(argv[1], "idler")) {
		become("idler", NORMAL);
		burn(number * SECOND);
		return 0;
	}
	if (!strcmp(argv[1], "promote"))
		return !!syscall(SYS_sched_setscheduler, number, SCHED_FIFO, &(int){ HIGH });
	plant = plant_named(argv[1]);
	check(plant && number <= MOST_MISSES, "usage");
	signal(SIGTERM, stop);
	start_thread(plant->thread);
	sem_wait(&planted);
	become("loop", plant->loop);
	/* A recorder that has just started is busy, and would delay a normal thread. */
	sleep_until(now() + 100 * MILLISECOND);
	count = control_loop(misses, number);
	for (struct miss *miss = misses; miss < misses + count; miss++)
		printf("%lld %lld %lld %lld\n", miss->due, miss->woke, miss->locked, miss->done);
	return 0;
}
