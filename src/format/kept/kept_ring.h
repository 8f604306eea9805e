/*
 * A kept event's ring: a file of fixed size that holds the newest chunks of a recording, each in an
 * entry. One process appends. Any number read, with no lock: they trust an entry by its position
 * and checksums. docs/flight-recorder.md has the layout. Nothing here allocates.
 */
#ifndef FORMAT_KEPT_KEPT_RING_H
#define FORMAT_KEPT_KEPT_RING_H

#include "base/error.h"
#include "format/container/chunk.h"

#define KEPT_RING_VERSION 2
#define KEPT_RING_HEADER_SIZE 4096 /* so that no later write shares a page with it */
#define KEPT_RING_LEAST_SIZE (32 * KIB)
#define KEPT_RING_MOST_SIZE GIB

/* A window starts at a checkpoint, so up to one of these parts of the ring goes unused. */
#define KEPT_CHECKPOINTS_PER_LAP 8

/* An entry's header is followed by a chunk's, and one checksum covers both. */
#define KEPT_ENTRY_HEADER_SIZE 32
#define KEPT_ENTRY_PREFIX_SIZE (KEPT_ENTRY_HEADER_SIZE + CHUNK_HEADER_SIZE)

enum kept_flag {
	KEPT_CHECKPOINT = 1 << 0, /* the machine and its tasks are described afresh from here */
	KEPT_OPENS = 1 << 1,	  /* samples from here on need nothing before that checkpoint */
	KEPT_LAST = 1 << 2,	  /* the event ended in good order */
};

struct kept_entry {
	uint64_t position; /* counts all bytes ever appended */
	uint64_t samples_before;
	uint32_t samples;
	uint32_t flags;
	struct chunk chunk;
};

struct kept_ring {
	int fd;
	uint64_t id;
	uint64_t capacity;

	/* As of the last survey or append. */
	uint64_t head;	     /* where the next entry goes */
	uint64_t newest;     /* where the one before it is */
	uint64_t checkpoint; /* where the newest one is */
	uint64_t samples;    /* in all entries there ever were */

	/* The appender sets these for the next entry, and for the next that has samples. */
	uint32_t next_flags;
	uint32_t next_samples;
};

/* Makes the file `fd`, which has `size` bytes of any content, an empty ring. */
int kept_ring_create(struct kept_ring *ring, int fd, uint64_t id, uint64_t size, struct error *err);

/* Sets `err` from errno, and gives -1. */
int kept_ring_fail_to_write(struct error *err);

/* Checks the file's header. */
int kept_ring_open(struct kept_ring *ring, int fd, struct error *err);

/* Takes one write of a packer. The first, with the recording's magic, is dropped. One that failed
 * may be tried again. */
int kept_ring_append(struct kept_ring *ring, struct bytes chunk, struct error *err);

/* Goes through the whole file to find its head. The newest entry may be unfinished. */
void kept_ring_survey(struct kept_ring *ring);

/* The first entry at or after `position` and before `end`, by its headers alone. */
bool kept_ring_find(const struct kept_ring *ring, uint64_t position, uint64_t end,
		    struct kept_entry *entry);

/* Reads and checks the chunk of an entry that was found. `out` has chunk_size() bytes. */
bool kept_ring_load(const struct kept_ring *ring, struct kept_entry *entry, uint8_t *out);

static inline uint64_t kept_entry_end(const struct kept_entry *entry)
{
	return entry->position + KEPT_ENTRY_HEADER_SIZE + chunk_size(&entry->chunk);
}

/* No entry before this position is whole. */
static inline uint64_t kept_ring_tail(const struct kept_ring *ring)
{
	return ring->head - min_u64(ring->head, ring->capacity);
}

#endif
