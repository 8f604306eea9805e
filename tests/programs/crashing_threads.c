/*
 * Usage: crashing_threads HOW WHERE [SLEEPERS]
 *
 * Starts a thread that spins in spinner(), and SLEEPERS (1) that wait in sleeper(). It prints
 * "ready", reads a byte, and has go_wrong() raise a signal in the way that HOW names. WHERE is:
 *   main, thread     in that thread
 *   leaderless       in a thread, once the main one has exited
 *   child, vfork     all of this in a child; the parent prints its status, and waits for a byte
 *   exec             all of this in a program that a thread executes
 * A sleeper that is woken exits with 9. A survivor prints "alive" and waits for a byte.
 */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone, no_icf))
#define IS(a, b) (!strcmp(a, b))

static atomic_int started;
static sigjmp_buf recovery;
static int *volatile nowhere;

KEEP static void *spinner(void *unused)
{
	for (started++;;)
		(void)nowhere;
	return unused;
}

KEEP static void *sleeper(void *queue)
{
	struct epoll_event event;

	started++;
	epoll_wait(*(int *)queue, &event, 1, -1);
	_exit(9);
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void forbid_getppid(unsigned action)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
}

static void say_and_wait(const char *text)
{
	char byte;

	dprintf(1, "%s\n", text);
	(void)!read(0, &byte, 1);
}

KEEP static void *go_wrong(void *how)
{
	sigset_t all;

	sigfillset(&all);
	if (IS(how, "handled") || IS(how, "blocked"))
		signal(SIGSEGV, recover);
	if (IS(how, "blocked"))
		sigprocmask(SIG_BLOCK, &all, NULL);
	if (IS(how, "again"))
		signal(SIGSEGV, raise_again);
	if (IS(how, "ignored"))
		signal(SIGFPE, SIG_IGN);
	if (IS(how, "seccomp"))
		forbid_getppid(SECCOMP_RET_KILL_PROCESS);
	if (IS(how, "alone"))
		forbid_getppid(SECCOMP_RET_KILL_THREAD);

	if (IS(how, "abort"))
		abort();
	else if (IS(how, "bus"))
		*(char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0) = 1;
	else if (IS(how, "seccomp") || IS(how, "alone"))
		syscall(SYS_getppid);
	else if (IS(how, "ignored") || atoi(how))
		raise(atoi(how) ? atoi(how) : SIGFPE);
	else if (!sigsetjmp(recovery, 1))
		*nowhere = 1;
	say_and_wait("alive");
	exit(0);
}

static void *after_main(void *how)
{
	char state = 0;

	for (FILE *file; state != 'Z' && (file = fopen("/proc/self/stat", "r")); fclose(file))
		(void)!fscanf(file, "%*d %*s %c", &state);
	return go_wrong(how);
}

static void *execute(void *argv)
{
	_exit(execv(*(char **)argv, argv));
}

int main(int argc, char **argv)
{
	char *where = argv[2], text[16];
	int queue = epoll_create1(0), sleepers = argc > 3 ? atoi(argv[3]) : 1, child = 0, status;
	pthread_t thread;

	argv[2] = "thread";
	if (IS(where, "child"))
		child = fork();
	if (IS(where, "vfork"))
		posix_spawn(&child, argv[0], NULL, NULL, argv, environ);
	if (child) {
		waitpid(child, &status, 0);
		sprintf(text, "status %d", status & 0x7f);
		say_and_wait(text);
		return 0;
	}
	for (int i = 0; i < sleepers; i++)
		pthread_create(&thread, NULL, sleeper, &queue);
	pthread_create(&thread, NULL, spinner, NULL);
	while (started <= sleepers)
		usleep(1000);
	if (IS(where, "exec")) {
		pthread_create(&thread, NULL, execute, argv);
		pthread_join(thread, NULL);
	}
	say_and_wait("ready");
	if (IS(where, "main"))
		go_wrong(argv[1]);
	pthread_create(&thread, NULL, IS(where, "leaderless") ? after_main : go_wrong, argv[1]);
	if (IS(where, "leaderless"))
		pthread_exit(NULL);
	pthread_join(thread, NULL);
	say_and_wait("alive");
	return 0;
}
