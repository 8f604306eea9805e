/*
 * Usage: ways_to_die FAULT HANDLER [SURVIVED]
 *
 * Survives SURVIVED faults, as a garbage collector does. It then prints the address at which it
 * will fault, if it knows one, and does so in main() > outer() > fault(). FAULT and HANDLER are the
 * names in fault() and handler(). HANDLER may end with "-altstack" or "-nodefer", and FAULT with
 * "-thread".
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEMBER_OFFSET 0x18
#define KEEP __attribute__((noinline, noclone, no_icf))
#define IS(text, start) (!strncmp(text, start, strlen(start)))

static const char *handling;
static sigjmp_buf recovery;
static char *barrier;
static volatile char *volatile target;
static volatile int sink, is_aimed;

static void open_barrier(int number)
{
	(void)number;
	mprotect(barrier, 1, PROT_READ | PROT_WRITE);
}

static void handler(int number)
{
	if (IS(handling, "slow"))
		usleep(300000);
	/* A reader is answered once the keeper has seen the fault, however busy the machine is. */
	if (IS(handling, "seen") && system(getenv("READ_RING")))
		_exit(0);
	if (IS(handling, "exit") || IS(handling, "slow") || IS(handling, "seen"))
		_exit(3);
	if (IS(handling, "abort"))
		abort();
	if (IS(handling, "recover"))
		siglongjmp(recovery, 1);
	signal(number, SIG_DFL);
	if (IS(handling, "raise"))
		raise(number);
	/* After a return, the repeated fault would race the signal that another thread takes. */
	if (IS(handling, "kill") && kill(getpid(), number) == 0)
		pause();
}

KEEP static int recurse(int depth)
{
	volatile char room[1000];

	room[0] = (char)depth;
	return (depth < 0 ? 0 : recurse(depth + 1)) + room[0];
}

static void aim_at(void *address)
{
	target = (char *)address - MEMBER_OFFSET;
	is_aimed = 1;
	dprintf(1, "%#lx\n", (unsigned long)address);
}

KEEP static void fault(const char *how)
{
	if (IS(how, "null"))
		aim_at((void *)MEMBER_OFFSET);
	if (IS(how, "wild"))
		aim_at((void *)0x12345678);
	if (IS(how, "readonly"))
		aim_at((char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 5);
	if (IS(how, "bus"))
		aim_at(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0));
	if (IS(how, "call")) {
		aim_at((void *)0x40);
		((void (*)(void))(target + MEMBER_OFFSET))();
	}
	if (IS(how, "abort"))
		abort();
	if (IS(how, "overflow"))
		sink = recurse(0);
	if (is_aimed)
		target[MEMBER_OFFSET] = 1;
	sink++;
}

/* It fails further down the stack than a handler would run. */
KEEP static void give_up(void)
{
	volatile char room[20000];

	room[0] = 1;
	exit(room[0]);
}

KEEP static void *outer(void *how)
{
	static char other_stack[65536];
	struct sigaction action = { .sa_handler = handler };

	if (strstr(handling, "-altstack")) {
		sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) },
			    NULL);
		action.sa_flags |= SA_ONSTACK;
	}
	if (strstr(handling, "-nodefer"))
		action.sa_flags |= SA_NODEFER;
	if (IS(handling, "none"))
		action.sa_handler = SIG_DFL;
	sigaction(IS(how, "abort") ? SIGABRT : IS(how, "bus") ? SIGBUS : SIGSEGV, &action, NULL);
	if (IS(handling, "recover") && sigsetjmp(recovery, 1))
		give_up();
	if (IS(how, "quit"))
		give_up();
	fault(how);
	sink++;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	handling = argv[2];
	barrier = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = open_barrier }, NULL);
	for (int left = argc > 3 ? atoi(argv[3]) : 0; left; left--) {
		*(volatile char *)barrier = 1;
		mprotect(barrier, 1, PROT_NONE);
		if (left % 8 == 0 && argc < 5)
			usleep(1000);
	}
	if (strstr(argv[1], "-thread")) {
		pthread_create(&thread, NULL, outer, argv[1]);
		pthread_join(thread, NULL);
	} else {
		outer(argv[1]);
	}
	sink++;
	return 0;
}
