/* The core's state, for the files of this folder alone. All of it is the drain thread's. */
#ifndef DEVICE_RECORDER_PRIVATE_H
#define DEVICE_RECORDER_PRIVATE_H

#include <poll.h>

#include "device/output/feed.h"
#include "device/recorder/memory_plan.h"
#include "device/recorder/recorder.h"
#include "device/recorder/thinning.h"

#define NEVER UINT64_MAX

/* The features that this recording uses. It does not change, so the writer thread reads it too. */
struct active_features {
	struct feature_use items[MAX_FEATURES];
	size_t count;
	size_t stages[STAGE_STORE + 2]; /* where each stage's items begin, and the last one's end */
};

/* Runs the statement that follows with `use` at each feature that has this hook. */
#define FOR_EACH_FEATURE(use, features, hook)                                                      \
	for (const struct feature_use *use = (features)->items;                                    \
	     (use) < (features)->items + (features)->count; (use)++)                               \
		if ((use)->feature->hook)

/* When the drain thread next has something to do, on CLOCK_MONOTONIC. */
struct drain_schedule {
	uint64_t start;
	size_t edges_passed; /* of -D */
	uint64_t end;	     /* of --duration, or NEVER */
	uint64_t tick;
	uint64_t wake;	/* what a feature asked for in the last pass, or NEVER */
	uint64_t flush; /* NEVER while there is nothing to write */
	uint64_t round;
	uint64_t segment;
	uint64_t redescribe; /* the earliest, should the tasks be stale */
	uint64_t puts;	     /* the feed's count when last seen */
	unsigned rounds_owed;
	bool rounds_held;
	unsigned requests; /* signals that came and have not been acted on */
};

/* See cpu_bound.c, also for the unit of time. */
struct cpu_bound {
	unsigned causes;     /* the `thinning` of the events that it applies to */
	uint32_t millionths; /* of one CPU's time, which may be more than all of it */
	uint32_t frequency;
	uint32_t stride;
	uint32_t demand; /* the stride that would just do, with a fraction */
	uint32_t stepped_at;
	uint32_t used;	      /* by the process, up to then */
	uint32_t debt;	      /* time that was used beyond the bound, and is yet to be saved */
	uint32_t excess;      /* the part of that which samples caused */
	uint32_t stored;      /* samples under the bound, since the last step */
	uint32_t sample_cost; /* of storing one, in nanoseconds */
	uint32_t timed_from;
};

enum drain_phase {
	PHASE_DESCRIBING, /* only the tracking event runs: at the start, and until -D is over */
	PHASE_SAMPLING,
	PHASE_ENDED, /* the events are disabled */
};

struct drain {
	struct event_plan *plan;
	struct workload *workload;
	struct sample_layout *layouts; /* by event */

	struct perf_sampler *sampler; /* NULL with ptrace */
	struct sampler_client client;
	struct thinning *thinning;
	struct writer *writer;
	struct destination *destination;
	uint64_t size_limit; /* or 0 */
	struct record_buffer *buffer;
	struct sink sink;

	struct pollfd *descriptors; /* the signals' is the first */
	size_t descriptor_count;
	size_t descriptor_capacity;

	struct drain_schedule schedule;
	enum drain_phase phase;
	const char *end_reason; /* set once the phase is PHASE_ENDED */
	uint64_t end_time;	/* on the events' clock */
	uint64_t start_time;	/* likewise; 0 once a record's time has been checked against it */
	uint64_t throttles;
	uint64_t cpu_told_at; /* the feed's count of puts at the last drain_tell_cpu_time(), or 0 */
	uint32_t own_pid;
	bool has_own_pids; /* see namespace_has_own_pids() */
	bool busy;	   /* a record or a sample is passing through the features */
	bool outsider;	   /* a process that is not recorded is being described */
	bool described;	   /* what was there before has been, so new records have a time */
	bool sampled;	   /* the events have been enabled, if only for a moment */
	bool paused;	   /* between two spans of -D, samples are dropped */
	bool tasks_stale;  /* their records were lost: read /proc again */

	struct ptrace_sampler ptrace;
	struct feed feed;
	struct cpu_bound cpu_bound;
	struct active_features features;
};

/* configure.c */

/* Parses the events, chooses the features that are wanted, and adds the tracking event last. */
int configure_events(struct drain *drain, const struct recorder_setup *setup, struct error *err);

/* cpu_bound.c */

/* Call the first when sampling begins, and the second after each pass. `now` is clock_now(). */
void cpu_bound_start(struct drain *drain, uint64_t now);
void cpu_bound_watch(struct drain *drain, uint64_t now);

/* Call it before and after storing a sample, to measure what that costs. */
void cpu_bound_time_sample(struct cpu_bound *bound, bool stored);

/* drain.c */

/* Sets up the sampler's client and the sink. */
void drain_connect(struct drain *drain);

/* Shows a record to the features. Returns false if one of them cancels it. */
bool drain_show_record(struct drain *drain, const struct perf_event_header *record);

/* Puts a record that the features have seen, and waits for room if it must. */
void drain_put_waiting(struct drain *drain, const struct perf_event_header *record);

/* Takes what the rings hold. Returns false if a record had to stay there. */
bool drain_empty_rings(struct drain *drain);

/* loop.c */

/* Enables the events that give samples. */
void loop_begin_sampling(struct drain *drain);

/* Makes the recording end after this long from now. */
void loop_end_after(struct drain *drain, uint64_t duration);

/* Starts the clock of --duration and the other schedules, and runs until the phase is ended. */
void loop_run(struct drain *drain);

/* machine.c */

/*
 * What no sample can be read without: the architecture and the events, and a clock reading. Each
 * segment repeats it, but for a long list of events unless `all` is set.
 */
void describe_essentials(struct drain *drain, bool all);

/* The clock reading alone. `misc` is 0 or CLOCK_MISC_DELAY_OVER. */
void describe_clock(struct drain *drain, uint16_t misc);

/* That, the machine, the run, and what the features describe. */
void describe_recording(struct drain *drain);

/* sampling.c */

/* Sets plan->ptrace. */
void sampling_choose(struct event_plan *plan);

/* Once the events are configured, checks that the sampler can give them. */
int sampling_check(struct drain *drain, struct error *err);

/* Each is the sampler's call of that name. */
void sampling_enable(struct drain *drain, bool tracking);
void sampling_disable(struct drain *drain);
void sampling_slow_down(struct drain *drain, uint32_t stride);
bool sampling_drain(struct drain *drain);

/* The recorder's CPU time in nanoseconds, with that of the ptrace sampler's process. */
uint64_t sampling_cpu_time(struct drain *drain);

#endif
