/*
 * The drain thread's end of the output: codes records into batches and queues them for the writer.
 * Nothing here waits. When the writer falls behind, the feed first asks for fewer samples, then
 * drops and counts them. The room that is left is for metadata, which is refused and never dropped.
 */
#ifndef DEVICE_OUTPUT_FEED_H
#define DEVICE_OUTPUT_FEED_H

#include "device/output/writer.h"
#include "format/encoder.h"

#define FEED_MESSAGE_LIMIT 64 /* bytes */

struct feed {
	struct encoder *encoder;
	struct writer *writer;
	struct staging *queue;
	size_t sample_share; /* of the queue */

	uint32_t stride;   /* 0, or the backlog calls for only one sample in this many */
	uint32_t shed;	   /* samples left out for that, which the next flush counts as lost */
	size_t described;  /* `sealed` when tasks were last described; the owner keeps it */
	size_t last_batch; /* its size */
	bool refused;	   /* a message was, since the last sample */

	uint64_t time;	     /* of the newest record; the owner keeps it, for losses */
	uint64_t loss_count; /* from the start */
	bool has_losses;     /* some are not yet in the stream */
	uint64_t puts;	     /* counts records, to tell whether anything is happening */
	size_t sealed;	     /* bytes of all batches so far; it may wrap */
	size_t checkpoints;  /* that were queued */
	size_t unannounced;  /* bytes of messages since the writer was last woken */

	uint64_t lost[LOSS_CAUSE_COUNT]; /* not yet in the stream */
};

/* `live` is the destination's. */
void feed_start(struct feed *feed, struct encoder *encoder, struct writer *writer, bool live);

/* Brings `stride` up to date, as queueing a batch also does. */
void feed_look_at_backlog(struct feed *feed);

/*
 * Adds the sample, or counts it as lost; false if that was for want of room. Where it is too large
 * for a record, its stack dump is shortened, as the kernel does it.
 */
bool feed_put_sample(struct feed *feed, uint32_t event, const struct sample_layout *layout,
		     struct sample *sample);

/* Returns false, and counts nothing, when there is no room for the record now. */
bool feed_put_record(struct feed *feed, const struct perf_event_header *record);

void feed_count_loss(struct feed *feed, enum loss_cause cause, uint64_t count);

/*
 * Queues a message, which the writer gets before the open batch and after all that was flushed. It
 * does not wake the writer. Returns false when there is no room now. The next sample is then lost,
 * even if the writer makes room first: without the message, it could get an address's older name.
 */
bool feed_post(struct feed *feed, size_t addressee, const void *message, size_t size);

/* Hands the open batch, and the losses so far, to the writer. False when there is no room now. */
bool feed_flush(struct feed *feed);

/*
 * Flushes and starts a segment, and with it a checkpoint if asked. False if there is no room now.
 */
bool feed_start_segment(struct feed *feed, bool checkpoint);

/* The bytes of the batches that wait for the writer, or that it is writing. */
static inline size_t feed_queued(const struct feed *feed)
{
	return feed->sealed - writer_gauges(feed->writer)->taken;
}

#endif
