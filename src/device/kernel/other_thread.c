#include "device/kernel/other_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "device/kernel/procfs.h"

bool other_thread_find(int tid, struct blocked_thread *blocked)
{
	char line[256];
	char *next = line;

	if (!file_read_text(procfs(), proc_path(tid, "syscall").text, line, sizeof(line)))
		return false;
	for (size_t i = 0; i < COUNT_OF(blocked->call); i++)
		blocked->call[i] = i && *line == '-' ? 0 : strtoull(next, &next, 0);
	blocked->sp = strtoull(next, &next, 0);
	blocked->pc = strtoull(next, &next, 0);
	return blocked->pc;
}

size_t other_thread_read(int tid, uint64_t address, void *out, size_t size)
{
	const struct iovec here = { out, size }, there = { (void *)(uintptr_t)address, size };
	long count = 0;

	/* A 32-bit recorder has no pointer for most of a 64-bit process. */
	if (address != (uintptr_t)address ||
	    ((count = syscall(SYS_process_vm_readv, tid, &here, 1L, &there, 1L, 0L)) < 0 &&
	     errno != EFAULT)) {
		int fd = proc_open_memory(tid);

		count = pread(fd, out, size, (off_t)address);
		close(fd);
	}
	return count > 0 ? (size_t)count : 0;
}
