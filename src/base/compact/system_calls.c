/* System calls for device builds, without what musl adds to them for old kernels. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

/* musl's has ways round what Linux lacked before 2.6.32. A 32-bit kernel has a call of its own. */
int fcntl(int fd, int command, ...)
{
	va_list arguments;

	va_start(arguments, command);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
#ifdef SYS_fcntl64
	return (int)syscall(SYS_fcntl64, fd, command, argument);
#else
	return (int)syscall(SYS_fcntl, fd, command, argument);
#endif
}

int open(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);

	mode_t mode = va_arg(arguments, mode_t); /* which openat() reads only if it is meant */

	va_end(arguments);
	return openat(AT_FDCWD, path, flags, mode);
}

/* For a descriptor with O_PATH, musl's two go by way of /proc. perflet passes none. */
int fchmod(int fd, mode_t mode)
{
	return (int)syscall(SYS_fchmod, fd, mode);
}

int fchown(int fd, uid_t user, gid_t group)
{
	return (int)syscall(SYS_fchownat, fd, "", user, group, AT_EMPTY_PATH);
}

/* musl's allocates a buffer if it gets none. A folder outside the root has no path. */
char *getcwd(char *out, size_t size)
{
	if (syscall(SYS_getcwd, out, size) < 0)
		return NULL;
	errno = ENOENT;
	return *out == '/' ? out : NULL;
}

ssize_t readlink(const char *restrict path, char *restrict out, size_t size)
{
	return readlinkat(AT_FDCWD, path, out, size);
}

/* A 32-bit kernel takes the offset in units of 4 KiB. */
void *mmap(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
#ifdef SYS_mmap2
	return (void *)syscall(SYS_mmap2, start, size, protection, flags, fd, (long)(offset >> 12));
#else
	return (void *)syscall(SYS_mmap, start, size, protection, flags, fd, offset);
#endif
}

/* musl's first waits for its shared barriers and mutexes. */
int munmap(void *start, size_t size)
{
	return (int)syscall(SYS_munmap, start, size);
}

int pipe2(int ends[2], int flags)
{
	return (int)syscall(SYS_pipe2, ends, flags);
}

/* musl's also sees to its heap, streams and threads, which device builds do not use. */
pid_t fork(void)
{
	return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}
