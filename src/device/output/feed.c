#include "device/output/feed.h"

#include "base/clock.h"

#define WAIT_FOR_ROOM (2 * MILLISECOND)

static bool seal(struct feed *feed)
{
	size_t size = encoder_batch_size(feed->encoder);

	if (!size)
		return true;

	void *room = staging_reserve(&feed->writer->staging, size, feed->checkpoint);

	if (!room)
		return false;
	encoder_seal(feed->encoder, room);
	staging_commit(&feed->writer->staging);
	writer_wake(feed->writer);
	feed->checkpoint = false;
	feed->sealed_bytes += size;
	return true;
}

/* A batch that takes a sample must be sure of its place, or it would block metadata. */
static bool admits_samples(const struct feed *feed)
{
	const struct staging *staging = &feed->writer->staging;

	return staging_used(staging) < feed->sample_share &&
	       staging_has_room(staging, encoder_batch_limit(feed->encoder));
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
	const struct writer *writer = feed->writer;

	return 2 * encoder_batch_size(feed->encoder) + staging_used(&writer->staging) >=
	       writer->room;
}

void feed_put_sample(struct feed *feed, uint32_t event, const struct sample_layout *layout,
		     const struct sample *sample)
{
	feed->puts++;
	while (admits_samples(feed)) {
		if (feed->has_losses)
			put_losses(feed);

		enum encoder_result result =
			encoder_put_sample(feed->encoder, event, layout, sample);

		if (result != ENCODER_FULL) {
			feed_count_loss(feed, LOSS_MALFORMED, result == ENCODER_REFUSED);
			if (nears_size_limit(feed))
				seal(feed);
			return;
		}
		if (!encoder_batch_size(feed->encoder) || !seal(feed))
			break;
	}
	feed_count_loss(feed, LOSS_OUTPUT_SLOW, 1);
}

bool feed_flush(struct feed *feed)
{
	if (feed->has_losses)
		put_losses(feed);
	return seal(feed) && !feed->has_losses;
}

void feed_flush_waiting(struct feed *feed)
{
	while (!feed_flush(feed))
		clock_sleep(WAIT_FOR_ROOM);
}

bool feed_start_segment(struct feed *feed, bool checkpoint)
{
	if (!admits_samples(feed) || !feed_flush(feed))
		return false;
	encoder_start_segment(feed->encoder);
	feed->checkpoint |= checkpoint;
	return true;
}

static int put_waiting(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	(void)err;
	while (!feed_put_record(CONTAINER_OF(sink, struct feed, sink), record))
		clock_sleep(WAIT_FOR_ROOM);
	return 0;
}

void feed_start(struct feed *feed, struct encoder *encoder, struct writer *writer)
{
	size_t size = writer->staging.size;

	*feed = (struct feed){
		.encoder = encoder,
		.writer = writer,
		/* Storage stalls and catches up. A slow reader stays slow, and wants recent
		   samples. */
		.sample_share = writer->destination->live ? size / 4 * 3 : size,
		.sink.put = put_waiting,
	};
}
