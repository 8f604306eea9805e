/*
 * Chunks in, records out: the inverse of the encoder and the packer, for whoever finds the chunks.
 * Chunks may be missing. It uses the heap, and trusts nothing in them.
 */
#ifndef FORMAT_CONTAINER_UNPACKER_H
#define FORMAT_CONTAINER_UNPACKER_H

#include "format/container/chunk.h"
#include "format/record.h"

struct sample_builder;
struct unpacker;

/* `builder` is for decoder_create(). */
struct unpacker *unpacker_create(struct sample_builder *builder);
void unpacker_free(struct unpacker *unpacker);

/*
 * Takes a copy of a checked chunk, of any kind, once unpacker_next() has given NULL. A NULL chunk
 * says that no more will come, which releases metadata that was waiting for its samples.
 */
void unpacker_feed(struct unpacker *unpacker, const struct chunk *chunk);

/* The next record, which lasts until the next call; or NULL when another chunk is needed. */
const struct perf_event_header *unpacker_next(struct unpacker *unpacker);

/*
 * Whether the record that it gave last was stored as it is. Its body is then little-endian on any
 * machine, and may be swapped in place. The codec's records have the machine's order.
 */
bool unpacker_took_stored(const struct unpacker *unpacker, const struct perf_event_header *record);

/* The size of the chunks that were malformed, or that depend on one that is missing. */
uint64_t unpacker_unreadable_bytes(const struct unpacker *unpacker);

/* Whether some of those need the dense coder, in a build without it. */
bool unpacker_lacks_coder(const struct unpacker *unpacker);

#endif
