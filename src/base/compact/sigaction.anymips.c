/* sigaction() for MIPS device builds. The kernel has 128 signals there, and wants flags first. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct mips_action {
	unsigned flags;
	void (*handler)(int);
	unsigned long mask[4];
	void *unused; /* QEMU reads and writes a restorer here */
};

int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old)
{
	struct mips_action next = { 0 }, last;

	if (action) {
		next.flags = (unsigned)action->sa_flags;
		next.handler = action->sa_handler;
		memcpy(next.mask, &action->sa_mask, sizeof(next.mask));
	}
	if (syscall(SYS_rt_sigaction, number, action ? &next : NULL, &last, sizeof(next.mask)) < 0)
		return -1;
	if (old) {
		*old = (struct sigaction){ .sa_handler = last.handler,
					   .sa_flags = (int)last.flags };
		memcpy(&old->sa_mask, last.mask, sizeof(last.mask));
	}
	return 0;
}
