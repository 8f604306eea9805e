/*
 * crash_kinds FAULT [HANDLER]: dies in one of the ways that programs do, in handle(). "spin FAULT"
 * first uses 0.2 s of CPU time. "wait" also starts two threads and sleeps, and then dies as "null".
 * A library's path calls its plugin_entry() after unloading it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))
#define WILD 0x41414140

struct request {
	char header[24];
	int length;
};

static const int constant_table[4] = { 1, 2, 3, 4 };
static int variable_table[4];
static struct request *volatile no_request;
static void (*volatile callback)(void);
static volatile int sink, zero;

static inline __attribute__((always_inline)) int length_of(volatile struct request *request)
{
	sink = 0;
	return request->length; /* the fault */
}

FUNCTION static int parse(struct request *request)
{
	return length_of(request) + 1;
}

FUNCTION static int descend(int depth);

FUNCTION static int visit(int depth)
{
	return descend(depth + 1) + sink;
}

FUNCTION static int descend(int depth)
{
	volatile char buffer[200];

	buffer[0] = (char)depth;
	return depth < 0 ? 0 : visit(depth) + buffer[0];
}

/* With optimization this is a jump, and leaves no frame. */
FUNCTION static void pass_on(void)
{
	callback();
}

FUNCTION static void fill(volatile uintptr_t *words, int count)
{
	while (count--)
		*words++ = WILD;
}

FUNCTION static void overrun(void)
{
	volatile uintptr_t words[2];

	fill(words, 24);
	sink++;
}

FUNCTION static void free_twice(void)
{
	char *volatile block = malloc(9);

	free(block);
	free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
	sink++;
}

FUNCTION static void read_past_file(void)
{
	unsigned char *pages =
		mmap(NULL, 1 << 26, PROT_READ, MAP_SHARED, open("/proc/self/exe", O_RDONLY), 0);

	sink = pages[(1 << 26) - 1];
}

FUNCTION static void call_at(uintptr_t address)
{
	callback = (void (*)(void))address;
	callback();
	sink++;
}

FUNCTION static void *sleeper(void *unused)
{
	for (;;)
		pause();
	return unused;
}

FUNCTION static void spin(void)
{
	while (clock() < CLOCKS_PER_SEC / 5) {
		for (int i = 0; i < 1000000; i++)
			sink++;
	}
}

FUNCTION static void call_unloaded(const char *library)
{
	void *handle = dlopen(library, RTLD_NOW);
	uintptr_t function = (uintptr_t)dlsym(handle, "plugin_entry");

	spin(); /* the ptrace sampler learns of a library at its next sample */
	dlclose(handle);
	call_at(function);
}

FUNCTION static void live_a_while(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, sleeper, NULL);
	pthread_create(&thread, NULL, sleeper, NULL);
	spin();
	usleep(1100000);
	open("/no/such/file", O_RDONLY);
}

FUNCTION static void handle(const char *fault)
{
	if (!strcmp(fault, "wait"))
		live_a_while();
	if (!strncmp(fault, "spin ", 5)) {
		spin();
		fault += 5;
	}
	if (!strcmp(fault, "overflow"))
		sink = descend(0);
	else if (!strcmp(fault, "nullcall"))
		call_at(0);
	else if (!strcmp(fault, "wildcall"))
		call_at(WILD);
	else if (!strcmp(fault, "datacall"))
		call_at((uintptr_t)variable_table);
	else if (fault[0] == '/')
		call_unloaded(fault);
	else if (!strcmp(fault, "tailcall"))
		pass_on();
	else if (!strcmp(fault, "smash"))
		overrun();
	else if (!strcmp(fault, "doublefree"))
		free_twice();
	else if (!strcmp(fault, "constant"))
		*(volatile int *)&constant_table[zero] = 0;
	else if (!strcmp(fault, "bus"))
		read_past_file();
	else if (!strcmp(fault, "divide"))
		sink = sink / zero;
	else if (!strcmp(fault, "trap"))
		__builtin_trap();
	else
		sink = parse(no_request);
	sink++;
}

FUNCTION static void serve(const char *fault)
{
	handle(fault);
	sink++;
}

static void exit_at_once(int number)
{
	_exit(number);
}

/* The signal is blocked, so it arrives when the handler has returned. */
static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void give_up(int number)
{
	sink = number;
	abort();
}

static void catch_faults(const char *handler)
{
	static char other_stack[65536];
	struct sigaction action = { .sa_handler = !strcmp(handler, "exit")    ? exit_at_once
						  : !strcmp(handler, "abort") ? give_up
									      : raise_again };

	if (!strcmp(handler, "altstack")) {
		sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) },
			    NULL);
		action.sa_flags = SA_ONSTACK;
	}
	sigaction(SIGSEGV, &action, NULL);
}

int main(int count, char **words)
{
	if (count > 2)
		catch_faults(words[2]);
	serve(words[1]);
	return sink;
}
