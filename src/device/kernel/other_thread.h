/* Reads another process's threads without stopping or waking them. It takes the right to trace. */
#ifndef DEVICE_KERNEL_OTHER_THREAD_H
#define DEVICE_KERNEL_OTHER_THREAD_H

#include "base/common.h"

/* All that /proc tells of the registers of a thread that is not running. */
struct blocked_thread {
	uint64_t call[7]; /* its number and arguments; the number is -1 outside a system call */
	uint64_t sp;
	uint64_t pc;
};

/* False if the thread is running or has gone, or may not be traced. */
bool other_thread_find(int tid, struct blocked_thread *blocked);

/*
 * Returns how many bytes it got. Without process_vm_readv() it goes through /proc, which also reads
 * pages that the program has protected.
 */
size_t other_thread_read(int tid, uint64_t address, void *out, size_t size);

#endif
