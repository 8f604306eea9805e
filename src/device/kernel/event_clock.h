/* The clock that times a recording's events, and a way to read it. */
#ifndef DEVICE_KERNEL_EVENT_CLOCK_H
#define DEVICE_KERNEL_EVENT_CLOCK_H

#include "base/clock.h"

/* In place of a clock's id: the kernel's own clock for perf events, which no program can read. */
#define KERNEL_CLOCK (-1)

struct event_clock {
	clockid_t id; /* or KERNEL_CLOCK */
	/*
	 * An event's time less this process's reading of `id`. For KERNEL_CLOCK it is less the
	 * reading of CLOCK_MONOTONIC_RAW, and 0 means that the difference is not known.
	 */
	int64_t offset;
};

/* The time that an event would get now; or `fallback`, if that cannot be known. */
inline uint64_t event_clock_now(const struct event_clock *clock, uint64_t fallback)
{
	if (clock->id == KERNEL_CLOCK && !clock->offset)
		return fallback;
	return clock_read(clock->id == KERNEL_CLOCK ? CLOCK_MONOTONIC_RAW : clock->id) +
	       (uint64_t)clock->offset;
}

#endif
