/* sigaction() for device builds, without musl's locks and books for abort() and threads. */
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct kernel_action {
	void (*handler)(int);
	unsigned long flags;
#ifdef SA_RESTORER
	void (*restorer)(void);
#endif
	unsigned mask[2];
#ifndef SA_RESTORER
	void *unused; /* some emulators read and write a restorer all the same */
#endif
};

/* musl's code for a handler to return through, where the kernel takes any. */
void __restore_rt(void);

int sigaction(int number, const struct sigaction *restrict action, struct sigaction *restrict old)
{
	struct kernel_action next = { 0 }, last;

	if (action) {
		next.handler = action->sa_handler;
		next.flags = (unsigned)action->sa_flags;
#ifdef SA_RESTORER
		/* Without SA_SIGINFO, a 32-bit kernel makes a frame that needs other code. */
		next.flags |= SA_RESTORER | SA_SIGINFO;
		next.restorer = __restore_rt;
#endif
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
