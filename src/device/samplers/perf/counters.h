/* The open events: one descriptor for each event, thread and CPU. */
#ifndef DEVICE_SAMPLERS_PERF_COUNTERS_H
#define DEVICE_SAMPLERS_PERF_COUNTERS_H

#include "base/arena.h"

struct recorder;

struct counter {
	uint64_t id; /* the kernel's; threads that inherit the event report it too */
	int fd;
	uint16_t event; /* index in the event list */
	uint16_t cpu;
};

struct counters {
	struct counter *items; /* by id, which is the order of opening */
	size_t count;
	size_t capacity;
	size_t enabled[2]; /* how many of the items counters_enable() has seen, by `tracking` */
	uint64_t *threads; /* attached, sorted */
	size_t thread_count;
	size_t thread_capacity;
	uint64_t *cpu_times; /* system-wide: how long each CPU's tracking event had run */
	bool may_overlap;    /* a thread may have an inherited event and one of its own */
	struct sampler *samplers;
	size_t samplers_per_cpu;
	uint64_t closed_lost[2]; /* by counters that were closed: samples, metadata */
};

/* Sizes the tables for the target as it is now. Returns the memory that they need. */
size_t counters_plan(struct recorder *recorder);
void counters_create(struct recorder *recorder, struct arena *arena);

/* Opens every event, silent, on every thread of the target, however fast it makes more. */
int counters_open_all(struct recorder *recorder, struct error *err);

/* Starts the records of the tracking event and of fetched values, or of all the others. */
void counters_enable(struct recorder *recorder, bool tracking);
void counters_disable(struct recorder *recorder);
void counters_release(struct recorder *recorder);

/*
 * A CPU that goes offline takes system-wide events with it. This opens them again, enables the
 * tracking event alone, and returns whether there was such a CPU.
 */
bool counters_follow_cpus(struct recorder *recorder);

const struct counter *counters_find(const struct counters *counters, uint64_t id);

/* Whether another counter already samples this thread for the same event and CPU. */
bool counters_is_duplicate(struct counters *counters, const struct counter *counter, uint32_t tid,
			   uint64_t time);

/* What the kernel has dropped from the sample or the metadata rings. False before Linux 6.0. */
bool counters_read_lost(const struct recorder *recorder, bool metadata, uint64_t *lost);

#endif
