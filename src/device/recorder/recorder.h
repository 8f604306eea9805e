/*
 * Joins the kernel's rings to a destination. A command calls, in this order: recorder_open(),
 * recorder_start(), recorder_start_workload(), recorder_run(), recorder_finish() and, whatever
 * happened, recorder_close().
 */
#ifndef DEVICE_RECORDER_RECORDER_H
#define DEVICE_RECORDER_RECORDER_H

#include <poll.h>

#include "arch/arch.h"
#include "base/file.h"
#include "device/kernel/events/ring.h"
#include "device/kernel/workload.h"
#include "device/output/feed.h"
#include "device/recorder/feature.h"
#include "device/recorder/options.h"
#include "device/recorder/plan.h"
#include "device/samplers/perf/counters.h"

#define MAX_GROUP_READ 32 /* events in a group whose leader samples them all */
#define MAX_WATCHED_DESCRIPTORS 4

/* When the drain thread next has something to do, on CLOCK_MONOTONIC. */
struct schedule {
	uint64_t end; /* or UINT64_MAX */
	uint64_t tick;
	uint64_t flush; /* UINT64_MAX while there is nothing to write */
	uint64_t round;
	uint64_t segment;
	uint64_t puts; /* the feed's count when last seen */
	unsigned rounds_owed;
};

struct recorder {
	struct record_options *options;
	const struct notifier *notifier;
	struct workload *workload; /* one with no pid when there is no COMMAND */
	struct target target;
	const struct arch *arch; /* the kernel's, where this build knows it */
	uint64_t named_user_registers;
	bool prompt_metadata;  /* each task or mapping record wakes the drain thread */
	clockid_t clock;       /* of the events' times, or KERNEL_CLOCK */
	uint64_t clock_offset; /* KERNEL_CLOCK less CLOCK_MONOTONIC_RAW, where a feature knows it */

	struct features features;
	struct plan plan;
	struct arena arena;
	struct event_opener opener;
	uint32_t tracking;	       /* the event that carries metadata: the last one */
	struct sample_layout *layouts; /* by event */
	struct counters counters;
	size_t cpu_count; /* of those that are sampled */
	/* The same CPUs, then those that -C leaves out, where a task may still exec or map. */
	size_t tracked_cpu_count;
	struct ring *rings; /* the sample ring of each CPU, then the metadata ring of each */
	struct pollfd *descriptors;
	size_t descriptor_count;
	int signal_fd;

	struct record_buffer *scratch; /* holds the record that is being drained */
	struct record_buffer *buffer;  /* for building records on the drain thread */
	struct encoder *encoder;
	struct feed feed;
	struct writer writer;

	struct schedule schedule;
	const char *end_reason;	 /* set it to end the recording */
	uint64_t kernel_lost[2]; /* as LOST records told: samples, metadata */
	uint64_t throttles;
	bool tasks_stale; /* their records were lost: read /proc again */

	char address_filter[PATH_SIZE]; /* a trace unit's, as the kernel takes it */

	struct event_list events; /* last, since most of it is never touched */
};

/*
 * Opens the events, disabled, and takes all the memory that recording needs. Both arguments must
 * outlive the recorder. Prepare the workload first. Returns NULL after a failure.
 */
struct recorder *recorder_open(struct record_options *options, struct workload *workload,
			       const struct notifier *notifier, struct error *err);

/* Describes the machine and its tasks and enables the events. */
int recorder_start(struct recorder *recorder, struct destination *destination, struct error *err);

/* Starts the workload, if there is one that has not started. */
int recorder_start_workload(struct recorder *recorder, struct error *err);

/* Records until there is an end_reason. */
void recorder_run(struct recorder *recorder);

/* Writes the rest. Fails if the destination did. The totals are in recorder->writer. */
int recorder_finish(struct recorder *recorder, struct error *err);

/* Leaves signals caught, on the descriptor that was recorder->signal_fd. */
void recorder_close(struct recorder *recorder);

/* For features. */

/* Starts a segment with all but the tasks described again. False when there is no room now. */
bool recorder_checkpoint(struct recorder *recorder);

/* Makes input on `fd` wake the drain thread. Call it from start(). */
void recorder_watch(struct recorder *recorder, int fd);

/* Now on the events' clock, as nearly as that is known. */
uint64_t recorder_time(const struct recorder *recorder);

/* Puts a synthesized record into the stream, and waits for room if it must. NULL is skipped. */
void recorder_put(struct recorder *recorder, const struct perf_event_header *record);

static inline size_t recorder_ring_count(const struct recorder *recorder)
{
	return recorder->cpu_count + recorder->tracked_cpu_count;
}

static inline struct ring *recorder_ring(const struct recorder *recorder, size_t cpu_slot,
					 bool metadata)
{
	return &recorder->rings[cpu_slot + (metadata ? recorder->cpu_count : 0)];
}

/* In the stream, an event's only id is one more than its index. */
static inline uint64_t stream_id_of(uint32_t event)
{
	return (uint64_t)event + 1;
}

#endif
