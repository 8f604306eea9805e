/* Checks exit statuses, job control, vfork(), and threads' execs and exits. See unnoticed.h. */
#include "unnoticed.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define EXITED(code) ((code) << 8)
#define STOPPED(signal) ((signal) << 8 | 0x7f)
#define CONTINUED 0xffff

static int *volatile nowhere;

/* Long enough for a sampler to find a new task. */
static void work_long(void)
{
	for (long long end = microseconds() + 2000 + rand() % 3000; microseconds() < end;)
		work();
}

static void *spin(void *unused)
{
	for (;;)
		work();
	return unused;
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, function, NULL);
	MUST(-errno);
}

static void check_exit(int unused)
{
	int code = rand() % 256;
	pid_t child = start_child();

	work_long();
	if (!child)
		_exit(code);
	EXPECT(status_of(child, WUNTRACED | WCONTINUED), EXITED(code));
}

static void check_killed(int signal)
{
	pid_t child = start_child();

	if (!child)
		spin(NULL);
	work_long();
	kill(child, signal);
	EXPECT(status_of(child, WUNTRACED | WCONTINUED), signal);
}

static void check_crash(int unused)
{
	pid_t child = start_child();

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		work_long();
		*nowhere = 0;
	}
	EXPECT(status_of(child, WUNTRACED) & 0x7f, SIGSEGV);
}

static void check_job_control(int signal)
{
	int ends[2];
	char byte;

	MUST(pipe(ends));

	pid_t child = start_child();

	if (!child) {
		/* SIGTSTP does not stop a process group that has no parent outside it. */
		setpgid(0, 0);
		start_thread(spin);
		MUST(write(ends[1], "", 1));
		spin(NULL);
	}
	EXPECT(read(ends[0], &byte, 1), 1);
	for (int i = 0; i < 3; i++) {
		work_long();
		kill(child, signal);
		EXPECT(status_of(child, WUNTRACED | WCONTINUED), STOPPED(signal));
		work();
		EXPECT(waitpid(child, NULL, WUNTRACED | WCONTINUED | WNOHANG), 0);
		kill(child, SIGCONT);
		EXPECT(status_of(child, WUNTRACED | WCONTINUED), CONTINUED);
	}
	kill(child, SIGTERM);
	EXPECT(status_of(child, WUNTRACED | WCONTINUED), SIGTERM);
	close(ends[0]);
	close(ends[1]);
}

/* A stopped process must not get on with its work. */
static void check_stays_stopped(int unused)
{
	int ends[2];

	MUST(pipe(ends));

	pid_t child = start_child();

	if (!child) {
		work_long();
		raise(SIGSTOP);
		MUST(write(ends[1], "", 1));
		end_child();
	}
	EXPECT(status_of(child, WUNTRACED), STOPPED(SIGSTOP));
	EXPECT(poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 5), 0);
	kill(child, SIGCONT);
	EXPECT(status_of(child, 0), 0);
	close(ends[0]);
	close(ends[1]);
}

static void execute(void)
{
	execl("/proc/self/exe", "executed", "--executed", (char *)NULL);
	_exit(1);
}

static void check_vfork(int unused)
{
	pid_t child = vfork();

	if (!child) {
		work_long();
		execute();
	}
	EXPECT(status_of(child, WUNTRACED), EXITED(42));
}

static void *work_and_execute(void *unused)
{
	work_long();
	execute();
	return unused;
}

static void *work_and_exit(void *unused)
{
	work_long();
	work_long();
	exit(42);
}

static void check_threads(int main_exits)
{
	fflush(stdout);

	pid_t child = start_child();

	if (!child) {
		start_thread(spin);
		start_thread(main_exits ? work_and_exit : work_and_execute);
		work_long();
		if (main_exits)
			syscall(SYS_exit, 0);
		spin(NULL);
	}
	EXPECT(status_of(child, WUNTRACED | WCONTINUED), EXITED(42));
}

static void *wait_often(void *unused)
{
	int epoll = (int)MUST(epoll_create1(0));
	struct epoll_event event;

	for (int i = 0; i < 10; i++) {
		work();
		EXPECT(epoll_wait(epoll, &event, 1, 1), 0);
	}
	close(epoll);
	return unused;
}

static void check_waiting_threads(int unused)
{
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		MUST(-pthread_create(&threads[i], NULL, wait_often, NULL));
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
}

static struct check checks[] = {
	{ "exit", check_exit },
	{ "terminated", check_killed, SIGTERM },
	{ "killed", check_killed, SIGKILL },
	{ "crash", check_crash },
	{ "stop", check_job_control, SIGSTOP },
	{ "terminal_stop", check_job_control, SIGTSTP },
	{ "stays_stopped", check_stays_stopped },
	{ "vfork", check_vfork },
	{ "exec_from_thread", check_threads, false },
	{ "main_thread_exits", check_threads, true },
	{ "waiting_threads", check_waiting_threads },
};

int main(int count, char **words)
{
	if (strcmp(words[1], "--executed") == 0) {
		work_long();
		return 42;
	}
	signal(SIGTSTP, SIG_DFL);
	return run_checks(checks, COUNT_OF(checks), take_options(words));
}
