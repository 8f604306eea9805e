/* Prints what the processor and the kernel offer, as lines of `name: answer`. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void say(const char *name, long result)
{
	printf("%s: %s\n", name, result < 0 ? strerror(errno) : "ok");
}

static long open_clock(unsigned sample_type)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1000000000,
		.sample_type = sample_type,
		.sample_stack_user = 64,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

/* As numbers, since an assembler refuses these instructions in a soft-float program. */
static void use_floating_point(void)
{
#if defined(__mips__)
	__asm__ volatile(".word 0x46000000"); /* add.s $f0, $f0, $f0 */
#elif defined(__arm__) && !defined(__thumb__)
	__asm__ volatile(".inst 0xee300a00"); /* vadd.f32 s0, s0, s0 */
#endif
}

int main(void)
{
	unsigned one = 1, copy;
	struct iovec from = { &one, sizeof(one) }, to = { &copy, sizeof(copy) };
	int status;

	if (fork() == 0) {
		use_floating_point();
		_exit(0);
	}
	wait(&status);
	printf("floating point: %s\n", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "ok");
	printf("byte order: %s\n", *(char *)&one ? "little" : "big");
	say("perf events", open_clock(PERF_SAMPLE_IP));
	say("stack dumps", open_clock(PERF_SAMPLE_STACK_USER));
	say("process_vm_readv", process_vm_readv(getpid(), &to, 1, &from, 1, 0));
	return 0;
}
