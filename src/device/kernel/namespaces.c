#include "device/kernel/namespaces.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/kernel/procfs.h"

/* The inodes of the machine's first namespaces, which the kernel's ABI fixes. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define FIRST_TIME_NAMESPACE 0xeffffffa

static bool is_nested(const char *link, ino_t first, struct stat *identity)
{
	struct stat status;

	if (!identity)
		identity = &status;
	return fstatat(procfs(), link, identity, 0) == 0 && identity->st_ino != first;
}

bool namespace_has_own_pids(struct stat *identity)
{
	return procfs() == PROCFS_FOREIGN ||
	       is_nested("self/ns/pid", FIRST_PID_NAMESPACE, identity);
}

/* The file has a line "monotonic SECONDS NANOSECONDS", and one such for "boottime". */
int64_t namespace_clock_shift(clockid_t clock)
{
	const char *name = clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
	char text[128];
	char *rest;

	if (clock == CLOCK_REALTIME || clock == CLOCK_TAI ||
	    !is_nested("self/ns/time", FIRST_TIME_NAMESPACE, NULL) ||
	    !file_read_text(procfs(), "self/timens_offsets", text, sizeof(text)) ||
	    !(rest = strstr(text, name)))
		return 0;

	/* A negative number of seconds comes out right in unsigned arithmetic. */
	uint64_t seconds = strtoull(rest + strlen(name), &rest, 10);

	return (int64_t)(seconds * SECOND + strtoull(rest, NULL, 10));
}

uint64_t namespace_kernel_now(void)
{
	return clock_now() - (uint64_t)namespace_clock_shift(CLOCK_MONOTONIC);
}
