#include "device/kernel/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANNOT_EXECUTE 126
#define NOT_FOUND 127
#define KILLED_BY_SIGNAL 128

/* A shell runs a script that has no #! line, and musl's execvp() does not. */
static void execute_as_script(char *const *argv)
{
	char *words[256] = { (char[]){ "sh" }, (char[]){ "-c" }, (char[]){ "\"$0\" \"$@\"" } };
	size_t count = 3;

	while (*argv && count < COUNT_OF(words) - 1)
		words[count++] = *argv++;
	if (!*argv)
		execv("/bin/sh", words);
	errno = ENOEXEC;
}

static int status_of_failure(int number)
{
	return number == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
}

static _Noreturn void run_child(char *const *argv, bool stdout_to_stderr, int go_fd, int answer_fd)
{
	char go;

	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	/* Under Yama, this lets a tracer that is the recorder's child attach while we are held. */
	prctl(PR_SET_PTRACER, getppid());
	/* Without the byte, perflet has given up or died, and the command must not run. */
	if (read(go_fd, &go, 1) != 1)
		_exit(CANNOT_EXECUTE);
	prctl(PR_SET_PTRACER, 0);
	execvp(argv[0], argv);
	if (errno == ENOEXEC)
		execute_as_script(argv);

	int number = errno;
	bool told = write(answer_fd, &number, sizeof(number)) > 0;

	_exit(told ? status_of_failure(number) : NOT_FOUND);
}

int workload_prepare(struct workload *workload, char *const *argv, bool stdout_to_stderr,
		     struct error *err)
{
	/* Pipes, since a small kernel may have no sockets. */
	int go[2];
	int answer[2];

	/* Before Linux 4.11, only a process that was forked under a subreaper looks for one. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	int pid = pipe2(go, O_CLOEXEC) < 0 || pipe2(answer, O_CLOEXEC) < 0 ? -1 : fork();

	prctl(PR_SET_CHILD_SUBREAPER, 0);
	if (pid < 0)
		return fail_errno(err, errno,
				  "cannot start %s\nraise the limits: ulimit -n and ulimit -u",
				  argv[0]);
	if (pid == 0) {
		close(go[1]);
		run_child(argv, stdout_to_stderr, go[0], answer[1]);
	}
	close(go[0]);
	close(answer[1]);
	*workload = (struct workload){
		.name = argv[0], .pid = pid, .held = true, .go_fd = go[1], .answer_fd = answer[0]
	};
	return 0;
}

void workload_adopt_orphans(struct workload *workload)
{
	workload->adopts = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void let_go(struct workload *workload)
{
	close(workload->go_fd);
	close(workload->answer_fd);
	workload->held = false;
}

static void reap(struct workload *workload)
{
	while (!workload_wait(workload, true))
		continue;
}

/*
 * The pipe signals its owner as the exec closes it, which takes effect before the new program's
 * first instruction. Unlike ptrace(), this leaves a set-user-ID program its privileges.
 */
void workload_stop_at_exec(const struct workload *workload)
{
	if (!fcntl(workload->answer_fd, F_SETOWN, workload->pid) &&
	    !fcntl(workload->answer_fd, F_SETSIG, SIGSTOP))
		fcntl(workload->answer_fd, F_SETFL, O_ASYNC);
}

int workload_start(struct workload *workload, struct error *err)
{
	int number = 0;

	if (write(workload->go_fd, "", 1) == 1) {
		while (read(workload->answer_fd, &number, sizeof(number)) < 0 && errno == EINTR)
			continue;
	}
	let_go(workload);
	if (!number)
		return 0;
	workload->never_ran = true;
	workload_signal(workload, SIGKILL); /* its answer may have stopped it */
	reap(workload);
	workload->status = status_of_failure(number);
	return fail_errno(err, number, "cannot run %s\n%s", workload->name,
			  number == ENOENT ? "check its name and PATH, or give its full path"
					   : "check that it is a program and may be executed");
}

void workload_cancel(struct workload *workload)
{
	if (!workload->held)
		return;
	workload_signal(workload, SIGKILL);
	let_go(workload);
	reap(workload);
}

bool workload_wait(struct workload *workload, bool block)
{
	int status = 0, pid;

	if (!workload->pid)
		return true;
	do
		pid = waitpid(workload->adopts ? -1 : workload->pid, &status, block ? 0 : WNOHANG);
	while (pid > 0 && pid != workload->pid);
	if (pid > 0 || (pid < 0 && errno == ECHILD)) {
		workload->pid = 0;
		workload->killed = WIFSIGNALED(status);
		workload->status = workload->killed ? KILLED_BY_SIGNAL + WTERMSIG(status)
						    : WEXITSTATUS(status);
	}
	return workload->pid == 0;
}

void workload_signal(const struct workload *workload, int signal_number)
{
	if (workload->pid)
		kill(workload->pid, signal_number);
}
