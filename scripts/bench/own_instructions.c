/*
 * Usage: own_instructions COMMAND...
 *
 * Runs a command and prints how many instructions its own threads executed in user mode. The
 * processes that it starts are left out, which takes Linux 5.13.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int failure(const char *what)
{
	perror(what);
	return 1;
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.inherit = 1,
		.inherit_thread = 1,
	};
	unsigned long long count;
	int counting[2], status;
	char nothing;

	if (argc < 2 || pipe(counting) < 0)
		return failure("own_instructions");

	pid_t child = fork();

	if (child < 0)
		return failure("fork");
	if (child == 0) {
		/* The parent closes its end of the pipe once the counter runs. */
		close(counting[1]);
		if (read(counting[0], &nothing, 1) == 0)
			execvp(argv[1], argv + 1);
		_exit(failure(argv[1]));
	}

	int counter = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);

	if (counter < 0)
		return failure("perf_event_open");
	close(counting[1]);
	if (waitpid(child, &status, 0) < 0 || read(counter, &count, sizeof(count)) < 0)
		return failure("own_instructions");
	printf("%llu\n", count);
	return status != 0;
}
