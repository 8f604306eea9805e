/*
 * Usage: scrub_secrets
 *
 * Copies $SECRET onto its stacks and into registers, and spins: in a forked child, a thread, a
 * callback through libc and a signal handler. First it makes $MAPPINGS mappings of code.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static const char *secret;
static volatile size_t room = 256;

KEPT static void spin(const unsigned long *words)
{
	unsigned long word = words[0];

	for (int i = 0; i < 3000000; i++) {
#ifdef __x86_64__
		/* The kernel takes this for a frame pointer, and the secret for a return address.
		 */
		register const unsigned long *frame __asm__("rbp") = words;

		__asm__ volatile("" : : "r"(frame));
#endif
		__asm__ volatile("" : : "r"(word));
	}
}

static long milliseconds_used(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* alloca() makes it a frame that only the frame pointer can unwind. */
KEPT static void hold(void)
{
	char *copy = strncpy(alloca(room), secret, room);

	for (long end = milliseconds_used() + 60; milliseconds_used() < end;)
		spin((const unsigned long *)copy);
}

static void *in_thread(void *unused)
{
	hold();
	return unused;
}

static int in_callback(const void *a, const void *b)
{
	hold();
	return a < b;
}

static void in_handler(int number)
{
	hold();
	signal(number, SIG_IGN);
}

static void map_code(const char *count_text)
{
	size_t count = count_text ? strtoul(count_text, NULL, 10) : 0, page = getpagesize();
	char *area = mmap(NULL, 3 * page * count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < count; i++)
		mprotect(area + 3 * page * i, page, PROT_READ | PROT_EXEC);
	/* For the recorder to catch up, so that it does not lose what follows. */
	if (count)
		sleep(1);
}

int main(void)
{
	int pair[2] = { 0 };
	pthread_t thread;

	secret = getenv("SECRET");
	map_code(getenv("MAPPINGS"));
	if (fork() == 0) {
		hold();
		_exit(0);
	}
	wait(NULL);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	qsort(pair, 2, sizeof(*pair), in_callback);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	return raise(SIGUSR1);
}
