/* musl's calls that set a timer also convert its earlier value, which perflet never asks for. */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

/* The system calls for 32-bit times, which musl and glibc name differently. */
#ifndef TIMER_SETTIME_32
#define TIMER_SETTIME_32 260
#define TIMERFD_SETTIME_32 325
#endif

static int set_timer(long call, long call_32, long timer, int flags, const struct itimerspec *value,
		     struct itimerspec *old)
{
	const long narrow[] = { (long)value->it_interval.tv_sec, value->it_interval.tv_nsec,
				(long)value->it_value.tv_sec, value->it_value.tv_nsec };
	long result = syscall(call, timer, flags, value, old);

	/* Linux has the calls for 64-bit times since 5.1. */
	if (result < 0 && errno == ENOSYS && !old)
		result = syscall(call_32, timer, flags, narrow, NULL);
	return (int)result;
}

/* Only for a timer that sends a signal, whose handle is the kernel's number for it. */
int timer_settime(timer_t timer, int flags, const struct itimerspec *restrict value,
		  struct itimerspec *restrict old)
{
	return set_timer(SYS_timer_settime64, TIMER_SETTIME_32, (long)timer, flags, value, old);
}

int timerfd_create(int clock, int flags)
{
	return (int)syscall(SYS_timerfd_create, clock, flags);
}

int timerfd_settime(int fd, int flags, const struct itimerspec *value, struct itimerspec *old)
{
	return set_timer(SYS_timerfd_settime64, TIMERFD_SETTIME_32, fd, flags, value, old);
}
