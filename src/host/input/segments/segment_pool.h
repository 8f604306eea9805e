/*
 * Unpacks a recording's segments on several threads, and gives their records in order. One thread
 * makes all calls, and helps with the unpacking when it would have to wait. Samples with dumps come
 * as RECORD_CHANGED_SAMPLE.
 */
#ifndef HOST_INPUT_SEGMENTS_SEGMENT_POOL_H
#define HOST_INPUT_SEGMENTS_SEGMENT_POOL_H

#include "format/container/chunk.h"

struct segment_pool;

struct segment_pool *segment_pool_create(void);
void segment_pool_destroy(struct segment_pool *pool);

/* Whether another chunk now would keep the threads busier. */
bool segment_pool_wants_more(struct segment_pool *pool);

/* As unpacker_feed(), but at any time. */
void segment_pool_feed(struct segment_pool *pool, const struct chunk *chunk);

/* Some whole records, which last until the next call; or none when another chunk is needed. */
struct bytes segment_pool_next(struct segment_pool *pool);

/* As unpacker_unreadable_bytes(), up to the records that were given. */
uint64_t segment_pool_unreadable_bytes(const struct segment_pool *pool);

#endif
