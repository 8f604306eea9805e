#include "cmd/host/via/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/host/via/shell_text.h"

#define KILLED_BY_SIGNAL 128

/* One plain word survives any number of shells on the way, as in `ssh gateway ssh board sudo`. */
static _Noreturn void become_transport(const char *command, int input, int output, int errors)
{
	struct shell_text line = { 0 };

	setpgid(0, 0);
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	shell_text_add(&line, command);
	shell_text_add(&line, " sh");
	*VECTOR_ADD(&line.letters) = '\0';
	execl("/bin/sh", "sh", "-c", line.letters.items, (char *)NULL);
	_exit(STATUS_NOT_FOUND);
}

int transport_start(struct transport *transport, const char *command, struct error *err)
{
	int input[2], output[2], errors[2];
	pid_t pid = pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC) || pipe2(errors, O_CLOEXEC)
			    ? -1
			    : fork();

	if (pid < 0)
		return fail_errno(err, errno,
				  "cannot start %s\nraise the limits: ulimit -n and ulimit -u",
				  command);
	if (!pid)
		become_transport(command, input[0], output[1], errors[1]);
	setpgid(pid, pid);
	close(input[0]);
	close(output[1]);
	close(errors[1]);
	fcntl(input[1], F_SETFL, O_NONBLOCK);
	*transport = (struct transport){ .pid = pid,
					 .terminal = -1,
					 .input = input[1],
					 .output = output[0],
					 .errors = errors[0] };
	return 0;
}

/* If perflet is in the background itself, tcsetpgrp() stops it until it is brought forward. */
static void lend_terminal(struct transport *transport)
{
	transport->terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	tcsetpgrp(transport->terminal, transport->pid);
	kill(-transport->pid, SIGCONT);
}

void transport_take_terminal_back(struct transport *transport)
{
	if (transport->terminal < 0)
		return;

	void (*before)(int) = signal(SIGTTOU, SIG_IGN);

	tcsetpgrp(transport->terminal, getpgrp());
	signal(SIGTTOU, before);
	close(transport->terminal);
	transport->terminal = -1;
}

void transport_check(struct transport *transport, bool may_ask)
{
	int status;

	if (transport->ended || waitpid(transport->pid, &status, WNOHANG | WUNTRACED) <= 0)
		return;
	transport->ended = !WIFSTOPPED(status);
	transport->status =
		WIFSIGNALED(status) ? KILLED_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
	transport_take_terminal_back(transport);
	if (!transport->ended && may_ask)
		lend_terminal(transport);
}

void transport_stop(struct transport *transport)
{
	if (!transport->ended) {
		kill(-transport->pid, SIGTERM);
		kill(-transport->pid, SIGCONT);
	}
	transport_take_terminal_back(transport);
}
