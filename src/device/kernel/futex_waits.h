/* Which of the futex call's operations may put the caller to sleep. */
#ifndef DEVICE_KERNEL_FUTEX_WAITS_H
#define DEVICE_KERNEL_FUTEX_WAITS_H

#include <linux/futex.h>

#include "base/common.h"

#define WAITING_OPERATIONS                                                                         \
	(1U << FUTEX_WAIT | 1U << FUTEX_LOCK_PI | 1U << FUTEX_WAIT_BITSET |                        \
	 1U << FUTEX_WAIT_REQUEUE_PI | 1U << 13 /* FUTEX_LOCK_PI2 */)

/* `argument` is the call's second. */
static inline bool futex_operation_waits(uint64_t argument)
{
	return WAITING_OPERATIONS >> ((uint32_t)argument & (uint32_t)FUTEX_CMD_MASK & 31) & 1;
}

#endif
