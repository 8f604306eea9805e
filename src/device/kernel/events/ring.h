/* A kernel ring buffer, read in place. */
#ifndef DEVICE_KERNEL_EVENTS_RING_H
#define DEVICE_KERNEL_EVENTS_RING_H

#include <time.h>

#include "device/kernel/events/event_open.h"

/* What every record in a ring starts or ends with, so that all can be timed and told apart. */
#define RING_SAMPLE_TYPE                                                                           \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_CPU)

/* In place of a clock's id: the kernel's own clock for perf events, which no program can read. */
#define KERNEL_CLOCK (-1)

struct ring {
	struct perf_event_mmap_page *control; /* NULL while it is closed */
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head; /* as of ring_refresh() */
	uint64_t tail;
	uint64_t time; /* of the record at the tail */
	int fd;	       /* polls readable past the watermark */
	uint16_t cpu;
	bool metadata;
	bool was_full; /* or nearly: the kernel may hold a loss that it has had no room to report */
};

/*
 * Maps a ring that belongs to a silent event on the calling thread, for other events to be
 * redirected to. Unlike theirs, its descriptor does not hang up when a target exits.
 */
int ring_open(struct ring *ring, struct event_opener *opener, clockid_t clock, uint64_t watermark,
	      struct error *err);

/* Maps the ring of the event in ring->fd, which it closes if that fails. */
int ring_map(struct ring *ring, struct error *err);
void ring_close(struct ring *ring);

/* Looks for new records. */
void ring_refresh(struct ring *ring);

static inline bool ring_is_empty(const struct ring *ring)
{
	return ring->tail == ring->head;
}

/* The record at the tail of a ring that is not empty. One that wraps is copied to `scratch`. */
const struct perf_event_header *ring_peek(const struct ring *ring, struct record_buffer *scratch);

/* Gives the record at the tail back to the kernel. */
void ring_advance(struct ring *ring);

/* Makes the kernel write a record, which it precedes with any loss that it has not reported. */
void ring_provoke(const struct ring *ring);

#endif
