/*
 * 64 bits that one thread sets and others read, without a lock. It starts as zeros. ARMv5 and
 * MIPS32 cannot store so many bits at once, and a reader that outranks the writer cannot wait for
 * it.
 */
#ifndef BASE_SHARED_NUMBER_H
#define BASE_SHARED_NUMBER_H

#include <stdatomic.h>

#include "base/common.h"

struct shared_number {
#if ATOMIC_LLONG_LOCK_FREE == 2
	_Alignas(8) _Atomic uint64_t value;
#else
	atomic_uint version;
	volatile uint64_t copies[2];
#endif
};

#if ATOMIC_LLONG_LOCK_FREE == 2

static inline void shared_number_set(struct shared_number *number, uint64_t value)
{
	number->value = value;
}

static inline uint64_t shared_number_get(const struct shared_number *number)
{
	return number->value;
}

#else

/* The writer fills the copy that is not in use, and then makes it the current one. */
static inline void shared_number_set(struct shared_number *number, uint64_t value)
{
	unsigned next = number->version + 1;

	number->copies[next % 2] = value;
	number->version = next;
}

static inline uint64_t shared_number_get(const struct shared_number *number)
{
	for (;;) {
		unsigned version = number->version;
		uint64_t value = number->copies[version % 2];

		atomic_thread_fence(memory_order_acquire);
		if (number->version == version)
			return value;
	}
}

#endif

#endif
