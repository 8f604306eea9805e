/*
 * musl's struct stat starts with the kernel's struct stat64, so one system call fills it. Of the
 * 64-bit times that follow, perflet reads only st_mtim. The kernel's seconds last until 2106.
 */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int widen_time(struct stat *status, long result)
{
	/* Seconds and nanoseconds of the last access, and then of the last change to the data. */
	uint32_t times[4];

	memcpy(times, (const char *)status + offsetof(struct stat, st_blocks) + sizeof(blkcnt_t),
	       sizeof(times));
	status->st_mtim = (struct timespec){ .tv_sec = times[2], .tv_nsec = (long)times[3] };
	return (int)result;
}

int fstatat(int directory, const char *restrict path, struct stat *restrict status, int flags)
{
	return widen_time(status, syscall(SYS_fstatat64, directory, path, status, flags));
}

int fstat(int fd, struct stat *status)
{
	return widen_time(status, syscall(SYS_fstat64, fd, status));
}
