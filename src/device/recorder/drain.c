/* The way of records and samples from the sampler, through the features, to the feed. */
#include "device/recorder/private.h"

/*
 * Events whose samples of the recorder itself are left out. Writing one such sample makes a system
 * call or a wait, which would give the next.
 */
#define TRACING_ROLES (ROLE_SYSCALLS | ROLE_LOCKS | ROLE_OFF_CPU)

#define TIMED_SAMPLES 4 /* in each step of the CPU bound */

const struct event_plan *drain_plan(const struct drain *drain)
{
	return drain->plan;
}

struct perf_sampler *drain_perf_sampler(const struct drain *drain)
{
	return drain->sampler;
}

uint32_t drain_own_pid(const struct drain *drain)
{
	return drain->own_pid;
}

uint64_t drain_now(const struct drain *drain)
{
	return event_clock_now(&drain->plan->clock, drain->feed.time);
}

uint64_t drain_newest_time(const struct drain *drain)
{
	return drain->feed.time;
}

struct record_buffer *drain_buffer(const struct drain *drain)
{
	return drain->buffer;
}

bool drain_record_origin(const struct drain *drain, const struct perf_event_header *record,
			 struct record_origin *origin)
{
	return record_origin_parse(&drain->layouts[drain->plan->tracking], record, origin);
}

bool drain_show_record(struct drain *drain, const struct perf_event_header *record)
{
	if (record->type >= RECORD_FIRST_SYNTHETIC)
		return true;
	FOR_EACH_FEATURE(use, &drain->features, see_record) {
		if (!use->feature->see_record(use->state, drain, record) && !drain->outsider)
			return false;
	}
	return true;
}

void drain_put_waiting(struct drain *drain, const struct perf_event_header *record)
{
	/* A recording that ended during its first description has no use for the rest. */
	while (!feed_put_record(&drain->feed, record) &&
	       (drain->described || drain->phase != PHASE_ENDED))
		drain_pause(drain);
}

bool drain_put(struct drain *drain, const struct perf_event_header *record)
{
	if (!record || !drain_show_record(drain, record))
		return false;
	drain_put_waiting(drain, record);
	return true;
}

static int put_from_sink(struct sink *sink, const struct perf_event_header *record,
			 struct error *err)
{
	(void)err;
	drain_put(CONTAINER_OF(sink, struct drain, sink), record);
	return 0;
}

struct sink *drain_sink(struct drain *drain)
{
	return &drain->sink;
}

bool drain_try_put(struct drain *drain, const struct perf_event_header *record)
{
	return feed_queued(&drain->feed) <= drain->feed.sample_share / 2 &&
	       feed_put_record(&drain->feed, record);
}

void drain_show_outer_stack(struct drain *drain, struct sample *copy)
{
	FOR_EACH_FEATURE(use, &drain->features, see_sample) {
		if (use->feature->sees_outer_stacks)
			use->feature->see_sample(use->state, drain, drain->plan->tracking, copy);
	}
}

/*
 * Whether a sample or a record that was taken in this process is no part of the recording. All
 * tasks outside a PID namespace have the id 0 in it, so their mappings could not be told apart.
 */
static bool is_unwanted(const struct drain *drain, const struct event_spec *spec, uint32_t pid)
{
	if (pid == drain->own_pid)
		return spec->roles & TRACING_ROLES;
	return !pid && drain->has_own_pids;
}

static bool passes_stage(struct drain *drain, enum feature_stage stage, uint32_t event,
			 struct sample *sample)
{
	const struct active_features *features = &drain->features;

	for (size_t i = features->stages[stage]; i < features->stages[stage + 1]; i++) {
		const struct feature_use *use = &features->items[i];

		if (use->feature->see_sample &&
		    !use->feature->see_sample(use->state, drain, event, sample))
			return false;
	}
	return true;
}

void drain_store_sample(struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_spec *spec = &drain->plan->events.events[event];
	struct cpu_bound *bound = &drain->cpu_bound;
	bool timed = (spec->thinning & (THIN_FOR_CPU | THIN_IN_KERNEL)) &&
		     bound->stored++ < TIMED_SAMPLES;

	if (timed)
		cpu_bound_time_sample(bound, false);
	if (passes_stage(drain, STAGE_STORE, spec->index, sample) &&
	    !feed_put_sample(&drain->feed, spec->index, &drain->layouts[spec->index], sample))
		thinning_take_back(drain->thinning, sample);
	if (timed)
		cpu_bound_time_sample(bound, true);
}

void drain_offer_sample(struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_spec *spec = &drain->plan->events.events[event];
	bool was_busy = drain->busy;

	sample->identifier = stream_id_of(event);
	/* Storing the recorder's own stack would be more work to sample, and show others' data. */
	if (sample->pid == drain->own_pid)
		sample->stack.size = 0;
	drain->busy = true;
	if (!drain->paused && (spec->tells_of_other || !is_unwanted(drain, spec, sample->pid)) &&
	    passes_stage(drain, STAGE_SELECT, event, sample) &&
	    thinning_keeps(drain->thinning, &drain->feed, spec, sample))
		drain_store_sample(drain, event, sample);
	drain->busy = was_busy;
}

uint64_t drain_thin(struct drain *drain, uint32_t stride)
{
	drain->thinning->asked_stride = stride;
	drain->thinning->engaged = true;
	return drain->thinning->offered;
}

static void take_sample(struct sampler_client *client, uint32_t event, struct sample *sample)
{
	drain_offer_sample(CONTAINER_OF(client, struct drain, client), event, sample);
}

static bool take_record(struct sampler_client *client, const struct perf_event_header *record)
{
	struct drain *drain = CONTAINER_OF(client, struct drain, client);
	bool is_metadata = record_is_metadata(record->type);
	struct record_origin origin;

	drain->throttles += record->type == PERF_RECORD_THROTTLE;
	drain_record_origin(drain, record, &origin);
	/* A process may be forked, or named, by one outside. Its record starts with its own id. */
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_COMM)
		memcpy(&origin.pid, record + 1, sizeof(origin.pid));
	if (((is_metadata || record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	     is_unwanted(drain, &drain->plan->events.events[origin.id - 1], origin.pid)) ||
	    !drain_show_record(drain, record) || feed_put_record(&drain->feed, record))
		return true;
	if (!is_metadata)
		feed_count_loss(&drain->feed, LOSS_OUTPUT_SLOW, 1);
	return !is_metadata;
}

bool drain_lacks_task_records(const struct drain *drain)
{
	return drain->tasks_stale;
}

bool drain_has_sampled(const struct drain *drain)
{
	return drain->sampled;
}

void drain_count_loss(struct drain *drain, enum loss_cause cause, uint64_t count)
{
	feed_count_loss(&drain->feed, cause, count);
}

uint64_t drain_loss_count(const struct drain *drain)
{
	return drain->feed.loss_count;
}

static void take_loss(struct sampler_client *client, enum loss_cause cause, uint64_t count)
{
	struct drain *drain = CONTAINER_OF(client, struct drain, client);

	drain->tasks_stale |= cause == LOSS_METADATA;
	if (cause == LOSS_RING_FULL) {
		drain->thinning->missed += (uint32_t)count;
		drain->thinning->engaged = true;
	}
	drain_count_loss(drain, cause, count);
}

void drain_connect(struct drain *drain)
{
	drain->client =
		(struct sampler_client){ take_sample, take_record, take_loss, &drain->feed.time };
	drain->sink.put = put_from_sink;
}

/* Without /proc, a time namespace shows only in times that cannot be. */
static void check_clock(struct drain *drain)
{
	uint64_t time = drain->feed.time;

	if (time + SECOND < drain->start_time || time > drain_now(drain) + SECOND)
		notify(drain->plan->notifier,
		       "the kernel's clock is not the recorder's, so durations will be wrong\n"
		       "in a time namespace, mount /proc");
	drain->start_time = 0;
}

bool drain_empty_rings(struct drain *drain)
{
	drain->busy = true;

	bool emptied = sampling_drain(drain);

	drain->busy = false;
	if (drain->start_time && drain->feed.time)
		check_clock(drain);
	return emptied;
}

void drain_take_records(struct drain *drain)
{
	if (!drain->busy)
		drain_empty_rings(drain);
}

void drain_name_kernel_address(struct drain *drain, uint64_t address)
{
	FOR_EACH_FEATURE(use, &drain->features, see_kernel_address)
		use->feature->see_kernel_address(use->state, drain, address);
}

void drain_trigger(struct drain *drain, const struct trigger_record *trigger)
{
	FOR_EACH_FEATURE(use, &drain->features, begin_snapshot)
		use->feature->begin_snapshot(use->state, drain, trigger);
}

bool drain_snapshot_is_pending(const struct drain *drain)
{
	FOR_EACH_FEATURE(use, &drain->features, snapshot_is_pending) {
		if (use->feature->snapshot_is_pending(use->state))
			return true;
	}
	return false;
}

bool drain_post(struct drain *drain, const struct feature *feature, const void *message,
		size_t size)
{
	size_t addressee = 0;

	while (drain->features.items[addressee].feature != feature &&
	       drain->features.items[addressee].gate != feature)
		addressee++;
	return feed_post(&drain->feed, addressee, message, size);
}

void drain_wake_writer(struct drain *drain)
{
	writer_wake(drain->writer);
}

bool drain_flush(struct drain *drain)
{
	return feed_flush(&drain->feed);
}

struct output_progress drain_progress(const struct drain *drain)
{
	const struct writer_gauges *gauges = writer_gauges(drain->writer);
	const struct feed *feed = &drain->feed;
	struct output_progress progress = { .open = encoder_batch_size(feed->encoder),
					    .puts = feed->puts,
					    .untold_losses = feed->has_losses,
					    .armored = drain->destination->armored };

	/* In this order, a batch that is being written is counted twice rather than not at all. */
	progress.queued = feed_queued(feed);
	progress.supplements = gauges->supplements;
	progress.written = gauges->written;
	if (gauges->checkpoints == feed->checkpoints)
		progress.recent_supplements = gauges->recent_supplements;
	return progress;
}
