/* The event of `perf record --off-cpu`, whose periods are nanoseconds off the CPU. */
#ifndef READ_OFF_CPU_EVENT_H
#define READ_OFF_CPU_EVENT_H

#include "base/text.h"
#include "read/catalog.h"

static inline bool event_is_off_cpu(const struct stream_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       text_after(event->name, "offcpu-time");
}

/*
 * A long sleep is one sample, at the time when it ended. The other sleeps are summed by thread and
 * stack, and those totals have a mark for a time, which sorts them after everything else.
 */
static inline bool time_marks_total(uint64_t time)
{
	return time >> 32 == UINT32_MAX;
}

/*
 * perflet's ptrace sampler gives such an event ROLE_OFF_CPU, and tells of a sleep in two samples.
 * Each has the part of the sleep that ends at its time. The first has the stack, and the letter of
 * the thread's state in `cpu_reserved`. The second has 0 there, or SLEEP_GOES_ON.
 */
static inline bool event_samples_sleeps(const struct stream_event *event)
{
	return (event->roles & ROLE_OFF_CPU) && event_is_off_cpu(event);
}

static inline bool sleep_sample_is_first(const struct sample *sample)
{
	return sample->cpu_reserved > SLEEP_GOES_ON;
}

/*
 * Whether a second sample's part begins at a first one's time, which it does not if two were lost
 * between them. Times and periods are read from two clocks, one after the other.
 */
static inline bool sleep_samples_pair(uint64_t first_time, const struct sample *second)
{
	return second->time - second->period < first_time + 20 * MILLISECOND;
}

#endif
