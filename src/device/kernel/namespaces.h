/* How this process's namespaces make it see ids and clocks differently from the kernel. */
#ifndef DEVICE_KERNEL_NAMESPACES_H
#define DEVICE_KERNEL_NAMESPACES_H

#include <sys/stat.h>
#include <time.h>

#include "base/common.h"

/*
 * Whether this process is in a PID namespace other than the machine's first, as in a container.
 * Samples then have that namespace's ids, or 0 for a task outside it, while the fields of
 * tracepoints keep the machine's ids. `identity` may be NULL; it gets the namespace's inode.
 */
bool namespace_has_own_pids(struct stat *identity);

/*
 * What a time namespace adds to this process's readings of `clock`, in nanoseconds. The kernel
 * does not add it to the times of events. 0 outside such a namespace, and without /proc.
 */
int64_t namespace_clock_shift(clockid_t clock);

/* CLOCK_MONOTONIC as the kernel has it, and so the same for processes in any time namespace. */
uint64_t namespace_kernel_now(void);

#endif
