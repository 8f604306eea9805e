#include "device/kernel/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"

/* Set in a signal's byte when the terminal sent it: then the workload has had it too. */
#define FROM_TERMINAL 0x80

/* A pipe, since a small kernel may have no signalfd(). */
static atomic_int signal_pipe = -1;
static atomic_bool stop_came;
static atomic_int fatal_from; /* in seconds of the clock, or 0 */

void signals_end_waiting(int patience)
{
	fatal_from = patience < 0 ? 0 : (int)(clock_now() / SECOND) + patience;
}

bool signals_stop_came(void)
{
	return stop_came;
}

static void note_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;
	bool typed = number == SIGINT && info->si_code == SI_KERNEL;
	uint8_t byte = (uint8_t)(number | (typed ? FROM_TERMINAL : 0));
	bool stops = number != SIGCHLD && number != SIGUSR2;

	(void)context;
	if (stops)
		stop_came = true;
	if (stops && fatal_from && clock_now() / SECOND >= (uint64_t)fatal_from) {
		static const char message[] = "perflet: gave up waiting for the output's reader\n";

		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		signal(number, SIG_DFL);
		raise(number);
	}
	(void)!write(signal_pipe, &byte, 1);
	errno = saved;
}

int signals_catch(struct error *err)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGCHLD };
	struct sigaction action = { .sa_sigaction = note_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
	sigset_t unblocked;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return fail_errno(err, errno, "cannot make a pipe\nraise the limit: ulimit -n");
	signal_pipe = ends[1];
	sigemptyset(&unblocked);
	for (size_t i = 0; i < COUNT_OF(caught); i++) {
		struct sigaction old;

		/* A script's background jobs start with SIGINT ignored, and are stopped with it. */
		sigaction(caught[i], &action, &old);
		if (caught[i] == SIGHUP && old.sa_handler == SIG_IGN)
			sigaction(SIGHUP, &old, NULL);
		sigaddset(&unblocked, caught[i]);
	}
	sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return ends[0];
}

unsigned signals_take(int fd, const struct workload *workload)
{
	unsigned requests = 0;
	uint8_t byte;

	while (read(fd, &byte, 1) == 1) {
		if (byte == SIGCHLD) {
			requests |= SIGNAL_CHILD;
		} else if (byte == SIGUSR2) {
			requests |= SIGNAL_SNAPSHOT;
		} else {
			requests |= SIGNAL_STOP;
			if (workload && !(byte & FROM_TERMINAL))
				workload_signal(workload, byte);
		}
	}
	return requests;
}

int signals_next(int fd)
{
	uint8_t byte;

	return read(fd, &byte, 1) == 1 ? byte & ~FROM_TERMINAL : 0;
}

int signals_wait_for_workload(int fd, struct workload *workload)
{
	while (!workload_wait(workload, false)) {
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		signals_take(fd, workload);
	}
	return workload->status;
}
