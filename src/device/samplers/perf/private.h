/* The perf sampler's state, for the files of this folder alone. */
#ifndef DEVICE_SAMPLERS_PERF_PRIVATE_H
#define DEVICE_SAMPLERS_PERF_PRIVATE_H

#include "device/kernel/attach.h"
#include "device/samplers/perf/perf_sampler.h"

#define OWNER_COUNT 2048

/* Which of a thread's two counters for one event and CPU has its samples kept. */
struct sample_owner {
	uint32_t tid;
	uint16_t event;
	uint16_t cpu;
	uint32_t id;
	uint32_t seen; /* roughly in seconds */
};

struct perf_sampler {
	struct perf_setup setup;
	uint32_t tracking; /* the event that carries metadata */

	size_t cpu_count; /* of those that are sampled */
	/* The same CPUs, then those that -C leaves out, where a task may still exec or map. */
	size_t tracked_cpu_count;
	struct ring *rings;
	bool rings_have_clock; /* they time their records by a chosen clock, so all events must */
	uint64_t *cpu_times;   /* system-wide: how long each CPU's tracking event had run */

	struct attacher attacher;
	unsigned pass;		  /* the attacher's */
	unsigned last_unit_pass;  /* the last in which a trace unit's event was opened */
	struct counter *counters; /* by id, which is the order of opening */
	size_t counter_count;
	size_t counter_capacity;
	size_t enabled[2]; /* how many counters perf_sampler_enable() has seen, by `tracking` */

	bool may_overlap;	     /* a thread may have an inherited event and one of its own */
	struct sample_owner *owners; /* OWNER_COUNT of them; a collision evicts */
	size_t owners_per_cpu;

	/* Each has the number for the sample rings, then for the metadata rings. */
	uint64_t told_lost[2];	 /* by LOST records */
	uint64_t closed_lost[2]; /* by counters that have been closed */

	uint32_t stride; /* see perf_sampler_slow_down(); 0 until that is called */

	uint64_t time_shift; /* added to the time of each record */

	struct record_buffer scratch; /* holds the record that is being drained, if need be */
};

static inline size_t ring_count(const struct perf_sampler *sampler)
{
	return sampler->cpu_count + sampler->tracked_cpu_count;
}

static inline const struct event_spec *event_of(const struct perf_sampler *sampler,
						const struct counter *counter)
{
	return &sampler->setup.events->events[counter->event];
}

/* attacher.open, in counters.c. */
enum attach_result counters_open_on_thread(struct attacher *attacher, int tid, unsigned pass,
					   struct error *err);

/* What the kernel has dropped from the sample or the metadata rings. False before Linux 6.0. */
bool counters_read_lost(const struct perf_sampler *sampler, bool metadata, uint64_t *lost);

#endif
