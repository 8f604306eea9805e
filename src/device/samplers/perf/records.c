/* Takes records out of the rings, in the order of time, and gives them the stream's ids. */
#include "base/sort.h"
#include "device/samplers/perf/private.h"

static const struct counter *find_counter(const struct perf_sampler *sampler, uint64_t id)
{
	size_t at =
		count_up_to(sampler->counters, sampler->counter_count, sizeof(struct counter), id);

	return at && sampler->counters[at - 1].id == id ? &sampler->counters[at - 1] : NULL;
}

/* Whether another counter already reports on this thread, for the same event and CPU. */
static bool is_duplicate(struct perf_sampler *sampler, const struct counter *counter, uint32_t tid,
			 uint64_t time)
{
	/* A counter that a feature opened for one thread is on no CPU, and is never inherited. */
	if (!sampler->may_overlap || counter->cpu >= MAX_CPUS)
		return false;

	/* Each CPU has its own slots, so none is evicted between the two samples of one hit. */
	size_t hash = (size_t)hash_u64((uint64_t)tid << 32 | counter->event);
	size_t share = sampler->owners_per_cpu;
	struct sample_owner *owner = &sampler->owners[counter->cpu * share + hash % share];
	uint32_t now = (uint32_t)(time >> 30);

	/* After a silence, the thread's id may have gone to another thread. */
	if (owner->tid != tid || owner->event != counter->event || owner->cpu != counter->cpu ||
	    owner->id == (uint32_t)counter->id || (int32_t)(now - owner->seen) > 1)
		*owner = (struct sample_owner){ tid, counter->event, counter->cpu,
						(uint32_t)counter->id, now };
	return owner->id != (uint32_t)counter->id;
}

/* Gives a group's values the ids that the stream uses. `copy` has 4 * MAX_GROUP_READ words. */
static void rename_read_ids(const struct perf_sampler *sampler, uint64_t format,
			    struct sample *sample, uint64_t *copy)
{
	size_t stride = format & PERF_FORMAT_LOST ? 3 : 2;
	size_t words = sample->read.size / sizeof(*copy);

	memcpy(copy, sample->read.data, sample->read.size);
	sample->read.data = (const uint8_t *)copy;
	for (size_t at = format & PERF_FORMAT_GROUP ? 2 : 1; at < words; at += stride) {
		const struct counter *counter = find_counter(sampler, copy[at]);

		copy[at] = counter ? stream_id_of(counter->event) : 0;
	}
}

/* Parses a sample, and gives it its true period where the kernel does not. */
static bool parse_sample(const struct perf_sampler *sampler, const struct counter *counter,
			 const struct perf_event_header *record, struct sample *sample)
{
	const struct event_spec *spec = event_of(sampler, counter);
	const struct sample_layout *layout = &sampler->setup.layouts[counter->event];
	struct sample_layout in_ring;

	if (spec->adds_period) {
		in_ring = *layout;
		in_ring.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	}
	if (!sample_parse(spec->adds_period ? &in_ring : layout, record, sample))
		return false;
	sample->type = layout->sample_type;
	if (spec->true_period)
		sample->period = spec->true_period;
	return true;
}

static void take_sample(struct perf_sampler *sampler, const struct perf_event_header *record)
{
	struct sampler_client *client = sampler->setup.client;
	struct cursor in = record_body(record);
	const struct counter *counter = find_counter(sampler, cursor_u64(&in));
	const struct sample_layout *layout = &sampler->setup.layouts[counter ? counter->event : 0];
	uint64_t values[4 * MAX_GROUP_READ];
	struct sample sample;

	if (!counter || !parse_sample(sampler, counter, record, &sample) ||
	    sample.read.size > sizeof(values)) {
		client->take_loss(client, LOSS_MALFORMED, 1);
		return;
	}
	if (!event_of(sampler, counter)->tells_of_other &&
	    is_duplicate(sampler, counter, sample.tid, sample.time))
		return;
	sample.time += sampler->time_shift;
	if (sample.read.size)
		rename_read_ids(sampler, layout->read_format, &sample, values);
	client->take_sample(client, counter->event, &sample);
}

static void take_loss(struct perf_sampler *sampler, bool metadata, enum loss_cause cause,
		      uint64_t count)
{
	struct sampler_client *client = sampler->setup.client;

	if (cause == LOSS_RING_FULL) {
		sampler->told_lost[metadata] += count;
		cause = metadata ? LOSS_METADATA : cause;
	}
	client->take_loss(client, cause, count);
}

void perf_sampler_shift_times(struct perf_sampler *sampler, uint64_t shift)
{
	sampler->time_shift = shift;
}

/* In words of 8 bytes: every trailer ends with the time, the CPU and the id. */
static void shift_times(struct record_buffer *record, uint64_t shift)
{
	uint64_t *words = (uint64_t *)(void *)record->bytes;
	uint32_t type = record->header.type;

	words[record->header.size / sizeof(*words) - 3] += shift;
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
		words[3] += shift;
	if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE)
		words[1] += shift;
}

static bool take_other(struct perf_sampler *sampler, const struct perf_event_header *record)
{
	struct sampler_client *client = sampler->setup.client;
	struct record_origin origin;

	if (!record_origin_parse(&sampler->setup.layouts[sampler->tracking], record, &origin))
		return true;

	const struct counter *counter = find_counter(sampler, origin.id);

	/* What has no counter comes from the event that owns the ring. */
	if (!counter || is_duplicate(sampler, counter, origin.tid, origin.time))
		return true;
	record = ring_record_with_id(record, stream_id_of(counter->event), &sampler->scratch);
	shift_times(&sampler->scratch, sampler->time_shift);
	return client->take_record(client, record);
}

/* Returns false when the record at the tail has to stay there. */
static bool take_record(struct perf_sampler *sampler, struct ring *ring)
{
	const struct perf_event_header *record = ring_peek(ring, &sampler->scratch);
	uint64_t *newest_time = sampler->setup.client->newest_time;
	struct loss_record loss;

	*newest_time = max_u64(*newest_time, ring->time + sampler->time_shift);
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(sampler, record);
	else if (loss_record_parse(record, &loss))
		take_loss(sampler, ring->metadata, loss.cause, loss.count);
	else if (!take_other(sampler, record))
		return false;
	ring_advance(ring);
	return true;
}

static struct ring *oldest_ring(const struct perf_sampler *sampler)
{
	struct ring *oldest = NULL;

	for (struct ring *ring = sampler->rings; ring < sampler->rings + ring_count(sampler);
	     ring++) {
		if (!ring_is_empty(ring) && (!oldest || ring->time < oldest->time))
			oldest = ring;
	}
	return oldest;
}

bool perf_sampler_drain(struct perf_sampler *sampler)
{
	bool emptied = true;

	/* Sample rings come first, so any mapping that their samples need is seen too. */
	for (size_t i = 0; i < ring_count(sampler); i++)
		ring_refresh(&sampler->rings[i]);
	for (struct ring *ring; (ring = oldest_ring(sampler));) {
		if (!take_record(sampler, ring)) {
			ring->head = ring->tail; /* it counts as empty until the next refresh */
			emptied = false;
		}
	}
	return emptied;
}

void perf_sampler_drain_ring(struct perf_sampler *sampler, struct ring *ring)
{
	for (ring_refresh(ring); !ring_is_empty(ring) && take_record(sampler, ring);)
		continue;
}

/* The kernel reports a loss before the next record that fits, and at the end there is none. */
void perf_sampler_find_last_losses(struct perf_sampler *sampler)
{
	for (int metadata = 0; metadata <= 1; metadata++) {
		uint64_t lost;

		if (counters_read_lost(sampler, metadata, &lost)) {
			take_loss(sampler, metadata, LOSS_RING_FULL,
				  lost - min_u64(sampler->told_lost[metadata], lost));
			continue;
		}
		for (size_t i = 0; i < ring_count(sampler); i++) {
			if (sampler->rings[i].was_full && sampler->rings[i].metadata == metadata)
				ring_provoke(&sampler->rings[i]);
		}
	}
}
