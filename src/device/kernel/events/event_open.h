/* perf_event_open(), with the steps down that old, small and locked kernels need. */
#ifndef DEVICE_KERNEL_EVENTS_EVENT_OPEN_H
#define DEVICE_KERNEL_EVENTS_EVENT_OPEN_H

#include "device/kernel/events/event_spec.h"

struct event_place {
	int pid;      /* a thread, 0 for the caller, -1 for all; or a cgroup's descriptor */
	int cpu;      /* or -1 */
	int group_fd; /* or -1 */
	bool cgroup;
};

/* Remembers what this kernel lacks, so that each step is taken and said once. Start from zeros. */
struct event_opener {
	const struct notifier *notifier;
	/* Stands in for the system call in tests. Returns a descriptor, or minus an errno. */
	int (*open)(struct perf_event_attr *attr, const struct event_place *place);
	uint32_t missing; /* bits by enum event_step */
	uint32_t said;
	/* Stands in for reading /proc/sys/kernel/perf_event_NAME in tests. */
	int64_t (*setting)(const char *name);
	/* Events that ask for a clock get CLOCK_MONOTONIC, and their reader shifts the times. */
	bool only_monotonic;
};

/*
 * Opens the event, close-on-exec, and sets its filter. Where the kernel refuses a feature that can
 * be done without (build ids in mappings, PERF_FORMAT_LOST, a precision, kernel samples...), this
 * changes spec->attr and spec->name and says so. It raises the descriptor limit when it must.
 * Returns the descriptor, or -1 with the cause, the remedy and the kernel's errno in `err`: ESRCH
 * for a thread that has gone and ENODEV for a CPU that is offline. It uses no heap.
 * A member of a weak group that does not fit is opened alone, and becomes its own leader.
 */
int event_open(struct event_opener *opener, struct event_spec *spec,
	       const struct event_place *place, struct error *err);

/*
 * Adds the default event: one that has the addresses or latencies which the list wants, or else
 * cycles, with event_list_fall_back().
 */
int event_list_add_default(struct event_list *list, struct event_opener *opener, struct error *err);

/*
 * For a recorder, after parsing: tries each `cycles` from index `first` on, and turns them into
 * cpu-clock, with a notice, where they give no samples. Indexes stay as they are.
 */
void event_list_fall_back(struct event_list *list, size_t first, struct event_opener *opener);

/* Only x86 kernels refuse a precise level that they cannot give. The others ignore it. */
bool event_can_be_precise(const struct event_spec *spec);

/* Whether an errno from event_open() means that this machine cannot count the event at all. */
bool event_is_unsupported(int number);

/* The value of kernel.perf_event_NAME, or INT64_MIN. */
int64_t event_setting(const struct event_opener *opener, const char *name);

#endif
