/*
 * Samples from perf events. Each CPU has a ring for samples and one for task and mapping records,
 * and all events on that CPU are redirected to them. Only the drain thread uses a sampler.
 *
 * The order of calls is perf_sampler_memory(), _create(), _map_rings(), _attach() and _enable().
 */
#ifndef DEVICE_SAMPLERS_PERF_PERF_SAMPLER_H
#define DEVICE_SAMPLERS_PERF_PERF_SAMPLER_H

#include "base/arena.h"
#include "device/kernel/events/ring.h"
#include "device/kernel/target.h"
#include "device/samplers/sampler_client.h"

#define MAX_GROUP_READ 32 /* events in a group whose leader samples them all */

struct perf_sampler;

/* One open event: there is one for each event, thread and CPU. */
struct counter {
	uint64_t id; /* the kernel's; threads that inherit the event report it too */
	int fd;
	uint16_t event; /* index in the event list */
	uint16_t cpu;
};

/* All that this points to must outlive the sampler. */
struct perf_setup {
	struct target *target;
	struct event_list *events; /* the last carries the task and mapping records */
	struct event_opener *opener;
	const struct sample_layout *layouts; /* by event; filled in before the first record */
	struct sampler_client *client;
	/* Called for each counter that is opened, before it gives records. */
	int (*see_counter)(struct sampler_client *client, const struct counter *counter,
			   struct error *err);
	size_t thread_capacity; /* set by perf_sampler_memory() */
};

struct perf_ring_plan {
	uint64_t sample_size;
	uint64_t metadata_size;
	uint64_t highest_watermark; /* or 0 */
	clockid_t clock;
	bool prompt_metadata; /* each task or mapping record wakes the reader */
};

/* Sizes the tables for the target as it is now. Returns the memory that they need. */
size_t perf_sampler_memory(struct perf_setup *setup);
struct perf_sampler *perf_sampler_create(const struct perf_setup *setup, struct arena *arena);

/* After a failure no ring is mapped, and smaller ones may be tried. */
int perf_sampler_map_rings(struct perf_sampler *sampler, const struct perf_ring_plan *plan,
			   struct error *err);

/* The sample ring of each CPU that is sampled, then the metadata ring of each that is present. */
struct ring *perf_sampler_rings(const struct perf_sampler *sampler, size_t *count);

/* Opens every event, silent, on each thread of the target that does not have them yet. */
int perf_sampler_attach(struct perf_sampler *sampler, struct error *err);

/* Closes all events. The rings stay, and perf_sampler_attach() starts afresh. */
void perf_sampler_detach(struct perf_sampler *sampler);

/* Also unmaps the rings. */
void perf_sampler_close(struct perf_sampler *sampler);

/* Starts the records of the tracking event and of fetched values, or of all the other events. */
void perf_sampler_enable(struct perf_sampler *sampler, bool tracking);
void perf_sampler_disable(struct perf_sampler *sampler);

/*
 * Makes the events with THIN_IN_KERNEL sample about `stride` times less often than they were opened
 * with. It also drains the rings.
 */
void perf_sampler_slow_down(struct perf_sampler *sampler, uint32_t stride);

/*
 * A CPU that goes offline takes system-wide events with it. This opens them again, enables the
 * tracking event alone, and returns whether there was such a CPU.
 */
bool perf_sampler_follow_cpus(struct perf_sampler *sampler);

/* Hands what the rings hold to the client, merged by time. False if a record had to stay. */
bool perf_sampler_drain(struct perf_sampler *sampler);

/*
 * Once the events are disabled and the rings are empty: finds the losses that no record has told
 * of. Some may be put into the rings, so drain them again.
 */
void perf_sampler_find_last_losses(struct perf_sampler *sampler);

/* The rest is for features that work on the events themselves. */

/* From now on, this is added to the time of every record that is drained. It may wrap. */
void perf_sampler_shift_times(struct perf_sampler *sampler, uint64_t shift);

const struct counter *perf_sampler_counters(const struct perf_sampler *sampler, size_t *count);

/* Takes over an event that a feature has opened, whose id it reads. False if there is no room. */
bool perf_sampler_adopt(struct perf_sampler *sampler, struct counter counter);

/* After ring_map_again(), and before any event is enabled: redirects the ring's events again. */
int perf_sampler_reconnect(const struct perf_sampler *sampler, const struct ring *ring, int owner,
			   struct error *err);

/* As perf_sampler_drain(), for the ring that such an event has of its own. */
void perf_sampler_drain_ring(struct perf_sampler *sampler, struct ring *ring);

#endif
