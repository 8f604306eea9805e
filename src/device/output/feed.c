#include "device/output/feed.h"

#define MESSAGE_COST (FEED_MESSAGE_LIMIT + 16) /* in the queue, at most */
#define MOST_UNANNOUNCED (8 * KIB)
#define STRIDE_DOUBLINGS 10

static void wake_writer(struct feed *feed)
{
	feed->unannounced = 0;
	writer_wake(feed->writer);
}

/*
 * Over the second half of the room for samples, the stride grows exponentially. So it settles where
 * the output keeps up, however slow that is, and some room is left. Descriptions of tasks come all
 * at once, and say nothing of the output's speed. Nor does one batch.
 */
void feed_look_at_backlog(struct feed *feed)
{
	size_t half = min_size(feed->sample_share, feed->queue->size - ENCODER_MAX_BATCH) / 2;
	size_t calm = max_size(half, feed->last_batch);
	size_t backlog = min_size(feed_queued(feed), feed->sealed - feed->described);

	feed->stride = 0;
	if (backlog <= calm)
		return;

	size_t quarters = min_size(backlog - calm, half) / (half / (4 * STRIDE_DOUBLINGS) + 1);

	feed->stride = ((4 + quarters % 4) << quarters / 4) / 4;
}

static bool seal(struct feed *feed)
{
	size_t size = encoder_batch_size(feed->encoder);

	if (!size)
		return true;

	void *room = staging_reserve(feed->queue, size, STAGED_BATCH);

	if (!room)
		return false;
	encoder_seal(feed->encoder, room);
	feed->sealed += size;
	feed->last_batch = size;
	staging_commit(feed->queue);
	wake_writer(feed);
	feed_look_at_backlog(feed);
	return true;
}

/* Whether a message fits, and after it the open batch, however large that gets. */
static bool has_spare_room(const struct feed *feed)
{
	return staging_has_room(feed->queue, ENCODER_MAX_BATCH + MESSAGE_COST);
}

/* A batch that takes a sample must be sure of its place, or it would block metadata. */
static bool admits_samples(const struct feed *feed)
{
	return staging_used(feed->queue) < feed->sample_share && has_spare_room(feed);
}

bool feed_put_record(struct feed *feed, const struct perf_event_header *record)
{
	if (!record_is_metadata(record->type) && !admits_samples(feed))
		return false;
	if (!encoder_put_record(feed->encoder, record) &&
	    !(seal(feed) && encoder_put_record(feed->encoder, record)))
		return false;
	feed->puts++;
	return true;
}

static void put_losses(struct feed *feed)
{
	/* Laid out as loss_record_build() would, which needs a buffer that may be in use. */
	struct {
		struct perf_event_header header;
		struct loss_record loss;
	} record = { { RECORD_LOSS, 0, sizeof(record) },
		     { .time = feed->time, .cpu = UINT32_MAX } };

	for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		record.loss.cause = cause;
		record.loss.count = feed->lost[cause];
		if (record.loss.count && !feed_put_record(feed, &record.header))
			return;
		feed->lost[cause] = 0;
	}
	feed->has_losses = false;
}

void feed_count_loss(struct feed *feed, enum loss_cause cause, uint64_t count)
{
	feed->lost[cause] += count;
	feed->loss_count += count;
	feed->has_losses |= count != 0;
}

/* A batch that passes the limit is lost whole, so each takes at most half of what may be left. */
static bool nears_size_limit(const struct feed *feed)
{
	return 2 * encoder_batch_size(feed->encoder) + feed_queued(feed) >=
	       writer_gauges(feed->writer)->room;
}

/* The kernel's samples fit, but a feature may have made this one, or added to it. */
static void shorten_dump(const struct sample_layout *layout, struct sample *sample)
{
	uint64_t size = sample_size(layout, sample);
	uint64_t excess = align_up(size - min_u64(size, RECORD_MAX_SIZE), 8);

	sample->stack_room -= min_u64(excess, sample->stack_room);
	sample->stack.size = min_u64(sample->stack.size, sample->stack_room);
}

bool feed_put_sample(struct feed *feed, uint32_t event, const struct sample_layout *layout,
		     struct sample *sample)
{
	feed->puts++;
	while (!feed->refused && admits_samples(feed)) {
		if (feed->has_losses)
			put_losses(feed);

		enum encoder_result result =
			encoder_put_sample(feed->encoder, event, layout, sample);

		if (result == ENCODER_REFUSED) {
			shorten_dump(layout, sample);
			result = encoder_put_sample(feed->encoder, event, layout, sample);
		}
		if (result != ENCODER_FULL) {
			if (result == ENCODER_REFUSED)
				feed_count_loss(feed, LOSS_MALFORMED, 1);
			if (nears_size_limit(feed))
				seal(feed);
			return true;
		}
		if (!encoder_batch_size(feed->encoder) || !seal(feed))
			break;
	}
	feed->refused = false;
	feed_count_loss(feed, LOSS_OUTPUT_SLOW, 1);
	return false;
}

bool feed_flush(struct feed *feed)
{
	feed_count_loss(feed, LOSS_OUTPUT_SLOW, feed->shed);
	feed->shed = 0;
	if (feed->has_losses)
		put_losses(feed);
	return seal(feed) && !feed->has_losses;
}

static bool queue_note(struct feed *feed, uint32_t kind, const void *data, size_t size)
{
	if (!has_spare_room(feed))
		return false;
	memcpy(staging_reserve(feed->queue, size, kind), data, size);
	staging_commit(feed->queue);
	return true;
}

bool feed_post(struct feed *feed, size_t addressee, const void *message, size_t size)
{
	bool queued = queue_note(feed, STAGED_MESSAGE + (uint32_t)addressee, message, size);

	feed->refused |= !queued;
	feed->unannounced += size;
	if (!queued || feed->unannounced > MOST_UNANNOUNCED)
		wake_writer(feed);
	return queued;
}

bool feed_start_segment(struct feed *feed, bool checkpoint)
{
	if (!admits_samples(feed) || !feed_flush(feed) ||
	    (checkpoint && !queue_note(feed, STAGED_CHECKPOINT, "", 0)))
		return false;
	feed->checkpoints += checkpoint;
	encoder_start_segment(feed->encoder);
	return true;
}

void feed_start(struct feed *feed, struct encoder *encoder, struct writer *writer, bool live)
{
	struct staging *queue = writer_queue(writer);

	*feed = (struct feed){
		.encoder = encoder,
		.writer = writer,
		.queue = queue,
		/*
		 * Storage stalls and catches up. A slow reader stays slow, and wants fresh samples.
		 */
		.sample_share = live ? queue->size / 4 * 3 : queue->size,
	};
}
