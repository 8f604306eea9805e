/*
 * The frame of a program that knows the result of each of its calls.
 *
 *   PROGRAM [--noise PAUSE] MILLISECONDS [CHECK...]
 *
 * repeats each check for that long, and at least three times, and prints "CHECK ROUNDS
 * DIFFERENCES". With 0 it goes through the checks until its input ends. With --noise, another
 * process keeps sending it signals that it ignores, PAUSE microseconds apart. It exits with 1 if
 * there was any difference.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define EXPECT(value, wanted) expect(#value, (long)(value), (long)(wanted))
#define EXPECT_ERROR(call, error) expect(#call, (call) < 0 ? -errno : 0, -(error))
#define MUST(call) must(#call, (long)(call))

struct check {
	const char *name;
	void (*round)(int variant);
	int variant;
	long rounds;
	long differences;
};

static struct check *current;
static long noise_pause;

static void expect(const char *text, long value, long wanted)
{
	if (value != wanted && current->differences++ < 3)
		fprintf(stderr, "%s: %s is %ld, not %ld (errno %d)\n", current->name, text, value,
			wanted, errno);
}

static long must(const char *text, long result)
{
	if (result < 0) {
		perror(text);
		exit(2);
	}
	return result;
}

static long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* A sampler stops only threads that it has just seen running. */
__attribute__((noinline)) static void work(void)
{
	for (volatile int left = rand() % 100000; left > 0; left--)
		continue;
}

static pid_t start_child(void)
{
	pid_t parent = getpid();
	pid_t child = (pid_t)MUST(fork());

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() != parent)
			_exit(0);
		current->differences = 0;
	}
	return child;
}

static void end_child(void)
{
	_exit(current->differences != 0);
}

static int status_of(pid_t child, int options)
{
	int status = -1;

	EXPECT(waitpid(child, &status, options), child);
	return status;
}

static void make_noise(void)
{
	pid_t target = getpid();

	signal(SIGUSR2, SIG_IGN);
	if (start_child())
		return;
	for (int i = 0;; i++) {
		kill(target, i % 2 ? SIGWINCH : SIGUSR2);
		usleep(noise_pause);
	}
}

static bool is_chosen(const struct check *check, char **names)
{
	for (char **name = names; *name; name++) {
		if (strcmp(*name, check->name) == 0)
			return true;
	}
	return !*names;
}

/* Gives the words from MILLISECONDS on. */
static char **take_options(char **words)
{
	if (strcmp(words[1], "--noise") != 0)
		return words + 1;
	noise_pause = atol(words[2]);
	return words + 3;
}

static int run_checks(struct check *checks, size_t count, char **words)
{
	struct pollfd input = { 0, POLLIN, 0 };
	bool differs = false;

	current = checks;
	if (noise_pause)
		make_noise();

	long duration = atol(*words++) * 1000;

	do {
		for (current = checks; current < checks + count; current++) {
			long long end = microseconds() + duration;

			for (int i = 0;
			     is_chosen(current, words) && (i < 3 || microseconds() < end); i++) {
				work();
				current->round(current->variant);
				current->rounds++;
			}
		}
	} while (!duration && poll(&input, 1, 0) == 0);
	for (size_t i = 0; i < count; i++) {
		if (checks[i].rounds)
			printf("%s %ld %ld\n", checks[i].name, checks[i].rounds,
			       checks[i].differences);
		differs |= checks[i].differences != 0;
	}
	return differs;
}
