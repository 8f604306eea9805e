#include "device/modes/boot/watchdog.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "device/modes/boot/kernel_log.h"

static void watch(int fd, pid_t recorder)
{
	uint8_t patience = WATCHDOG_RECORDING;

	while (patience != WATCHDOG_DISMISSED) {
		if (!poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, patience * 1000)) {
			kill(recorder, SIGKILL);
			kernel_log(KERNEL_LOG_ERROR, "the recorder hung for %d s, and was killed",
				   patience);
			return;
		}
		if (read(fd, &patience, 1) == 0) {
			kernel_log(KERNEL_LOG_ERROR, "the recorder crashed or was killed");
			return;
		}
	}
}

int watchdog_start(void)
{
	pid_t recorder = getpid();
	sigset_t all;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	if (fork() == 0) {
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		close(ends[1]);
		watch(ends[0], recorder);
		_exit(0);
	}
	close(ends[0]);
	return ends[1];
}

void watchdog_promise(int fd, enum watchdog_patience patience)
{
	(void)!write(fd, &(uint8_t){ patience }, 1);
}
