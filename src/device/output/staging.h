/*
 * The queue from the drain thread, its only producer, to the writer thread, its only consumer.
 * Entries arrive in the order that they were committed. It takes no lock.
 */
#ifndef DEVICE_OUTPUT_STAGING_H
#define DEVICE_OUTPUT_STAGING_H

#include <stdatomic.h>

#include "base/common.h"

/* Set `memory`, aligned to 8, and `size`. The rest starts as zeros. */
struct staging {
	uint8_t *memory;
	size_t size;	     /* a multiple of 8 */
	atomic_size_t head;  /* where the producer writes next */
	atomic_size_t tail;  /* where the consumer reads next */
	atomic_size_t count; /* of entries; while it is 0, `tail` is the producer's too */
	size_t reserved_at;  /* the producer's */
};

enum staged_kind {
	STAGED_BATCH,	   /* records, as the encoder sealed them */
	STAGED_CHECKPOINT, /* empty: what follows must not depend on what came before */
	STAGED_MESSAGE,	   /* and up: a message for addressee number `kind - STAGED_MESSAGE` */
};

struct staged {
	uint32_t kind;
	struct bytes data; /* aligned to 8 */
};

/* The bytes in use. */
size_t staging_used(const struct staging *staging);

/*
 * The producer's side. staging_reserve() gives room for an entry of `size` bytes, or NULL. The
 * consumer sees the entry after staging_commit(). All of an empty queue is room, in one piece.
 */
bool staging_has_room(const struct staging *staging, size_t size);
void *staging_reserve(struct staging *staging, size_t size, uint32_t kind);
void staging_commit(struct staging *staging);

/* The consumer's side. The oldest entry stays, unchanged, until staging_pop(). */
bool staging_front(struct staging *staging, struct staged *entry);
void staging_pop(struct staging *staging);

#endif
