/* musl's timerfd_settime() also converts the timer's earlier value, which perflet never asks for.
 */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define SETTIME_32 325 /* the system call, which musl and glibc name differently */

int timerfd_create(int clock, int flags)
{
	return (int)syscall(SYS_timerfd_create, clock, flags);
}

int timerfd_settime(int fd, int flags, const struct itimerspec *value, struct itimerspec *old)
{
	const long narrow[] = { (long)value->it_interval.tv_sec, value->it_interval.tv_nsec,
				(long)value->it_value.tv_sec, value->it_value.tv_nsec };
	long result = syscall(SYS_timerfd_settime64, fd, flags, value, old);

	/* Linux has the call for 64-bit times since 5.1. */
	if (result < 0 && errno == ENOSYS && !old)
		result = syscall(SETTIME_32, fd, flags, narrow, NULL);
	return (int)result;
}
