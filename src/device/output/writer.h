/*
 * The thread that compresses, writes and syncs, so that the drain thread never waits for storage.
 * It takes the entries of its queue in order. All functions here are for the drain thread.
 */
#ifndef DEVICE_OUTPUT_WRITER_H
#define DEVICE_OUTPUT_WRITER_H

#include "device/output/destination.h"
#include "device/output/staging.h"
#include "device/output/writer_turn.h"

struct writer;

struct writer_setup {
	struct destination *destination;
	uint64_t size_limit;	   /* or 0 */
	uint64_t supplement_limit; /* see struct event_plan */
	int priority;		   /* above 0, it makes the thread real-time */

	/* The writer thread calls these. */
	const void *context;
	void (*receive)(const void *context, struct writer_turn *turn, size_t addressee,
			const void *message);
	void (*forget)(const void *context, struct writer_turn *turn); /* at a checkpoint */
	/* Before each batch, and whenever the queue has been emptied. */
	void (*supplement)(const void *context, struct writer_turn *turn);
};

/* What the writer thread tells while it runs. The counts may wrap. */
struct writer_gauges {
	atomic_size_t written;		  /* bytes that the destination has taken */
	atomic_size_t supplements;	  /* the part of those that supplements took */
	atomic_size_t recent_supplements; /* the part of those since the last checkpoint */
	atomic_size_t checkpoints;	  /* that it has passed */
	atomic_size_t taken;		  /* bytes of batches that have left the queue */
	atomic_size_t room;		  /* bytes left under the size limit, at most SIZE_MAX */
	atomic_bool has_work;		  /* it wants to be woken at the next tick */
};

/* What writer_create() takes from the arena, with the smallest queue. */
size_t writer_least_memory(void);

/* The queue gets the rest of the arena. Returns NULL if that is too little. */
struct writer *writer_create(struct arena *arena);

struct staging *writer_queue(struct writer *writer);
const struct writer_gauges *writer_gauges(const struct writer *writer);

int writer_start(struct writer *writer, const struct writer_setup *setup, struct error *err);

/* Has it take what is in the queue, and then take a turn. */
void writer_wake(struct writer *writer);

/*
 * Waits until all is written, and ends the stream with the losses not yet told and `end`. Every
 * sample that was queued is then counted in the totals, as written or as lost. A writer that is not
 * running is left as it is.
 */
const struct writer_totals *writer_finish(struct writer *writer, const struct end_record *end);

/*
 * A write that fails stops the writer: it drops, and counts, the batches after it. This gives the
 * reason as a RECORD_END does, or NULL while it has not stopped.
 */
const char *writer_stop_reason(const struct writer *writer);

/* The failed write's error, or NULL while it has not stopped. */
const struct error *writer_error(const struct writer *writer);

/* Once it has finished: whether it stopped for an error, and not at a limit. */
bool writer_failed(const struct writer *writer);

#endif
