#include "device/recorder/drain.h"

#define TRAILER_ID_FROM_END 8

/* Gives a group's values the ids that the stream uses. `copy` has 4 * MAX_GROUP_READ words. */
static void rename_read_ids(const struct recorder *recorder, uint64_t format, struct sample *sample,
			    uint64_t *copy)
{
	size_t stride = format & PERF_FORMAT_LOST ? 3 : 2;
	size_t words = sample->read.size / sizeof(*copy);

	memcpy(copy, sample->read.data, sample->read.size);
	sample->read.data = (const uint8_t *)copy;
	for (size_t at = format & PERF_FORMAT_GROUP ? 2 : 1; at < words; at += stride) {
		const struct counter *counter = counters_find(&recorder->counters, copy[at]);

		copy[at] = counter ? stream_id_of(counter->event) : 0;
	}
}

void drain_offer_sample(struct recorder *recorder, uint32_t event, struct sample *sample)
{
	sample->identifier = stream_id_of(event);
	FOR_EACH_FEATURE(active, recorder, see_sample) {
		if (!active->feature->see_sample(recorder, active->state, event, sample))
			return;
	}
	feed_put_sample(&recorder->feed, event, &recorder->layouts[event], sample);
}

static void take_sample(struct recorder *recorder, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	const struct counter *counter = counters_find(&recorder->counters, cursor_u64(&in));
	uint64_t values[4 * MAX_GROUP_READ];
	struct sample sample;

	if (!counter || !sample_parse(&recorder->layouts[counter->event], record, &sample) ||
	    sample.read.size > sizeof(values)) {
		feed_count_loss(&recorder->feed, LOSS_MALFORMED, 1);
		return;
	}
	if (!recorder->events.events[counter->event].tells_of_other &&
	    counters_is_duplicate(&recorder->counters, counter, sample.tid, sample.time))
		return;

	uint32_t event = counter->event;

	if (sample.read.size)
		rename_read_ids(recorder, recorder->layouts[event].read_format, &sample, values);
	drain_offer_sample(recorder, event, &sample);
}

static void take_loss(struct recorder *recorder, const struct ring *ring,
		      const struct loss_record *loss)
{
	enum loss_cause cause = loss->cause;

	if (cause == LOSS_RING_FULL)
		recorder->kernel_lost[ring->metadata] += loss->count;
	if (cause == LOSS_RING_FULL && ring->metadata) {
		cause = LOSS_METADATA;
		recorder->tasks_stale = true;
	}
	feed_count_loss(&recorder->feed, cause, loss->count);
}

/* Returns false to leave the record in its ring. */
static bool take_other(struct recorder *recorder, const struct perf_event_header *record)
{
	struct record_buffer *copy = recorder->scratch;
	struct record_origin origin;

	if (!record_origin_parse(&recorder->layouts[recorder->tracking], record, &origin))
		return true;

	const struct counter *counter = counters_find(&recorder->counters, origin.id);

	/* What has no counter comes from a ring's own event. */
	if (!counter ||
	    counters_is_duplicate(&recorder->counters, counter, origin.tid, origin.time))
		return true;

	uint64_t id = stream_id_of(counter->event);

	memmove(copy->bytes, record, record->size);
	memcpy(copy->bytes + copy->header.size - TRAILER_ID_FROM_END, &id, sizeof(id));
	recorder->throttles += copy->header.type == PERF_RECORD_THROTTLE;
	if (!features_see_record(recorder, &copy->header) ||
	    feed_put_record(&recorder->feed, &copy->header))
		return true;
	if (record_is_metadata(copy->header.type))
		return false;
	feed_count_loss(&recorder->feed, LOSS_OUTPUT_SLOW, 1);
	return true;
}

static bool take_record(struct recorder *recorder, const struct ring *ring)
{
	const struct perf_event_header *record = ring_peek(ring, recorder->scratch);
	struct loss_record loss;

	recorder->feed.time = max_u64(recorder->feed.time, ring->time);
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(recorder, record);
	else if (loss_record_parse(record, &loss))
		take_loss(recorder, ring, &loss);
	else
		return take_other(recorder, record);
	return true;
}

static struct ring *oldest_ring(const struct recorder *recorder)
{
	struct ring *oldest = NULL;

	for (size_t i = 0; i < recorder_ring_count(recorder); i++) {
		struct ring *ring = &recorder->rings[i];

		if (!ring_is_empty(ring) && (!oldest || ring->time < oldest->time))
			oldest = ring;
	}
	return oldest;
}

/* Returns false if a record had to stay. */
static bool drain_once(struct recorder *recorder)
{
	bool emptied = true;

	/* Sample rings come first, so any mapping that their samples need is seen too. */
	for (size_t i = 0; i < recorder_ring_count(recorder); i++)
		ring_refresh(&recorder->rings[i]);
	for (struct ring *ring; (ring = oldest_ring(recorder));) {
		if (take_record(recorder, ring)) {
			ring_advance(ring);
		} else {
			ring->head = ring->tail;
			emptied = false;
		}
	}
	return emptied;
}

void drain_rings(struct recorder *recorder)
{
	drain_once(recorder);
}

void drain_ring(struct recorder *recorder, struct ring *ring)
{
	for (ring_refresh(ring); !ring_is_empty(ring) && take_record(recorder, ring);)
		ring_advance(ring);
}

static void drain_waiting(struct recorder *recorder)
{
	while (!drain_once(recorder))
		feed_flush_waiting(&recorder->feed);
}

/* The kernel reports a loss before the next record that fits, and at the end there is none. */
void drain_to_the_end(struct recorder *recorder)
{
	drain_waiting(recorder);
	for (int metadata = 0; metadata <= 1; metadata++) {
		uint64_t told = recorder->kernel_lost[metadata];
		uint64_t lost;

		if (counters_read_lost(recorder, metadata, &lost)) {
			feed_count_loss(&recorder->feed, metadata ? LOSS_METADATA : LOSS_RING_FULL,
					lost - min_u64(told, lost));
			continue;
		}
		for (size_t i = 0; i < recorder_ring_count(recorder); i++) {
			if (recorder->rings[i].was_full && recorder->rings[i].metadata == metadata)
				ring_provoke(&recorder->rings[i]);
		}
		drain_waiting(recorder);
	}
}
