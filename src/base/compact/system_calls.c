/* Two system calls for device builds, without what musl adds to them for old kernels. */
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* As musl declares it; glibc, whose headers the linter reads, has a wider `request`. */
int ioctl(int fd, int request, ...);

/* musl's converts the times in requests for sound, video and sockets, which perflet never makes. */
int ioctl(int fd, int request, ...)
{
	va_list arguments;

	va_start(arguments, request);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	return (int)syscall(SYS_ioctl, fd, request, argument);
}

/* This system call has no flags. musl's emulates them in a child process. */
int faccessat(int directory, const char *path, int mode, int flags)
{
	if (flags) {
		errno = EINVAL;
		return -1;
	}
	return (int)syscall(SYS_faccessat, directory, path, mode);
}
