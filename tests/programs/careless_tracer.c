/* Runs a command and keeps stopping it, as a sampler would that repairs nothing. */
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **words)
{
	pid_t child = fork();
	int status;

	if (!child)
		return execv(words[1], words + 1);
	if (ptrace(PTRACE_SEIZE, child, 0, 0) < 0)
		return 2;
	for (;;) {
		usleep(300);
		ptrace(PTRACE_INTERRUPT, child, 0, 0);
		/* It may have been in a stop for a signal already. */
		for (int flags = 0; waitpid(child, &status, flags) > 0; flags = WNOHANG) {
			if (!WIFSTOPPED(status))
				return WEXITSTATUS(status);
			ptrace(PTRACE_CONT, child, 0, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
			usleep(100);
		}
	}
}
