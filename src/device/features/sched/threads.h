/* The threads that the scheduler's events have named lately: whose each is, and what it awaits. */
#ifndef DEVICE_FEATURES_SCHED_THREADS_H
#define DEVICE_FEATURES_SCHED_THREADS_H

#include "device/recorder/drain.h"

#define THREAD_SETS 512
#define THREAD_WAYS 4
#define AWAKE UINT64_MAX

struct watched_thread {
	uint32_t tid;
	uint32_t pid;
	uint64_t ready_since;  /* only for one of the target, while it waits to run */
	uint64_t asleep_since; /* 0 if that is not known, or AWAKE */
	uint64_t futex;	       /* while it is in a call that waits for this one */
	uint16_t cpu;	       /* the one that it waits for */
	uint8_t softirq;       /* what it was serving when it lost the CPU, plus one; or 0 */
	bool is_target;
	bool is_named;	      /* in the stream, since the last checkpoint */
	bool is_described;    /* for a main thread: the stream has its process's mappings */
	bool was_woken_early; /* by another CPU, before it had left its own */
	bool has_fired;	      /* a trigger, for this wait */
};

struct watched_threads {
	unsigned evictions;
	struct watched_thread idle;
	struct watched_thread slots[THREAD_SETS * THREAD_WAYS];
};

/* A thread that is not in the table is looked up in /proc. The entry lasts until the next call. */
struct watched_thread *threads_get(struct watched_threads *threads, struct drain *drain,
				   uint32_t tid);

/* Learns from the kernel's records, which also tell of threads that /proc no longer has. */
void threads_see_record(struct watched_threads *threads, struct drain *drain,
			const struct perf_event_header *record);

#endif
