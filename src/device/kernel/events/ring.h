/* A kernel ring buffer, read in place. Whoever needs one of perf's buffers maps it here. */
#ifndef DEVICE_KERNEL_EVENTS_RING_H
#define DEVICE_KERNEL_EVENTS_RING_H

#include "device/kernel/event_clock.h"
#include "device/kernel/events/event_open.h"

/* What every record in a ring starts or ends with, so that all can be timed and told apart. */
#define RING_SAMPLE_TYPE (RECORDED_TRAILER | PERF_SAMPLE_IP)

struct ring {
	struct perf_event_mmap_page *control; /* NULL while it is closed */
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head; /* as of ring_refresh() */
	uint64_t tail;
	uint64_t time; /* of the record at the tail */
	uint32_t watermark;
	int fd; /* polls readable past the watermark */
	uint16_t cpu;
	bool metadata; /* it is for task and mapping records, and not for samples */
	bool was_full; /* or nearly: the kernel may hold a loss that it has had no room to report */
};

/*
 * Maps a ring that belongs to a silent event on the calling thread, for other events to be
 * redirected to. Unlike theirs, its descriptor does not hang up when a target exits. Set `size`
 * and `cpu` first.
 */
int ring_open(struct ring *ring, struct event_opener *opener, clockid_t clock, uint64_t watermark,
	      struct error *err);

/* Maps ring->size bytes for the event in ring->fd, which it closes if that fails. */
int ring_map(struct ring *ring, struct error *err);
void ring_close(struct ring *ring);

/*
 * These two make the event `owner` the one whose descriptor maps an unused ring from ring_open().
 * ring->fd is redirected to it, and serves as before; other events must be redirected again. The
 * owner's attribute gives the watermark, and the mapping keeps the owner alive.
 *
 * An event that has lost its ring waits for an RCU grace period before it takes another, so unmap
 * all rings first. Between the calls the ring counts as closed, though ring->fd stays open.
 */
void ring_unmap(struct ring *ring);
int ring_map_again(struct ring *ring, int owner, struct error *err);

/*
 * Maps the AUX area that follows a ring. `fd` is a trace unit's event, and must be the one that
 * mapped the ring: from Linux 6.18, a redirected one makes the kernel warn of a broken reference
 * count. An area that the reader cannot write to is one that the unit overwrites.
 * Returns NULL with errno set; munmap() frees it.
 */
void *ring_map_aux(const struct ring *ring, int fd, size_t size, bool overwrites);

/* Older kernels map a buffer's pages only when they are first read. This reads each. */
void ring_touch(const uint8_t *data, size_t size);

/* Of a ring or an AUX area. On a 32-bit machine the kernel counts in a long, which wraps. */
static inline unsigned long ring_load_head(const __u64 *head)
{
	const void *low = (const char *)head + LOW_BYTES_AT(sizeof(long));

	return __atomic_load_n((const unsigned long *)low, __ATOMIC_ACQUIRE);
}

/* A 32-bit core may store the halves apart, which is harmless: the low one bounds the room. */
static inline void ring_store_tail(volatile __u64 *tail, uint64_t value)
{
	if (sizeof(long) == sizeof(*tail)) {
		__atomic_store_n(tail, value, __ATOMIC_RELEASE);
	} else {
		__atomic_thread_fence(__ATOMIC_RELEASE);
		*tail = value;
	}
}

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

/* Copies a record other than a sample to `buffer`, with `id` as its event's. It may be there. */
const struct perf_event_header *ring_record_with_id(const struct perf_event_header *record,
						    uint64_t id, struct record_buffer *buffer);

/*
 * Makes the kernel write a record into a ring from ring_open(). The kernel precedes it with any
 * loss that it has not reported.
 */
void ring_provoke(const struct ring *ring);

#endif
