/* On aarch64 a handler returns through the vDSO, so the kernel needs no help from the C library. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct kernel_action {
	void (*handler)(int);
	unsigned long flags;
	void (*restorer)(void);
	unsigned long mask;
};

int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old)
{
	struct kernel_action next = { 0 }, last;

	if (action) {
		next.handler = action->sa_handler;
		next.flags = (unsigned)action->sa_flags;
		memcpy(&next.mask, &action->sa_mask, sizeof(next.mask));
	}
	if (syscall(SYS_rt_sigaction, number, action ? &next : NULL, &last, sizeof(next.mask)) < 0)
		return -1;
	if (old) {
		old->sa_handler = last.handler;
		old->sa_flags = (int)last.flags;
		memcpy(&old->sa_mask, &last.mask, sizeof(last.mask));
	}
	return 0;
}

sighandler_t signal(int number, sighandler_t handler)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, old;

	return sigaction(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}
