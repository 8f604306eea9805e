#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <time.h>

#include "base/common.h"

/* Nanoseconds. */
inline uint64_t clock_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return clock_of(now);
}

inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Sleeps for whole milliseconds. A signal ends the sleep early. */
void clock_sleep(uint64_t duration);

#endif
