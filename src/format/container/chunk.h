/*
 * A recording's unit of writing and of damage. Each chunk can be checked on its own and names its
 * recording, wherever it is found. docs/format.md has the layout.
 */
#ifndef FORMAT_CONTAINER_CHUNK_H
#define FORMAT_CONTAINER_CHUNK_H

#include "format/container/checksum.h"

#define RECORDING_VERSION 2

/* A recording starts with the magic, then the version and its complement in 16 bits each. */
#define RECORDING_MAGIC "\x89PFL\r\n\x1a\n"
#define RECORDING_MAGIC_SIZE 8
#define RECORDING_PREAMBLE_SIZE 12

#define CHUNK_SYNC "\xf7pf\xc1"
#define CHUNK_SYNC_SIZE 4
#define CHUNK_HEADER_SIZE 32
#define CHUNK_OVERHEAD (CHUNK_HEADER_SIZE + CHECKSUM_SIZE)
#define CHUNK_MAX_PAYLOAD 1048576 /* both as stored and as expanded */

enum chunk_kind {
	CHUNK_BEGIN = 1, /* empty; it tells whose chunks follow */
	CHUNK_METADATA = 2,
	CHUNK_SAMPLES = 3,
	CHUNK_SUPPLEMENT = 4,
};

enum chunk_flag {
	CHUNK_STARTS_SEGMENT = 1 << 0, /* reading may begin here */
	CHUNK_COMPRESSED = 1 << 1,     /* its records went through bytes_compress() */
	CHUNK_PAIRED = 1 << 2,	       /* one of the two chunks of a batch */
};

struct chunk {
	uint8_t kind;
	uint8_t flags;
	uint32_t payload_size;
	uint32_t records_size; /* of the records in the payload, expanded */
	uint32_t sequence;     /* rises by one with each chunk of a recording, and may wrap */
	uint64_t recording_id;
	const uint8_t *payload;
};

static inline size_t chunk_size(const struct chunk *chunk)
{
	return (size_t)chunk->payload_size + CHUNK_OVERHEAD;
}

void recording_preamble(uint8_t out[RECORDING_PREAMBLE_SIZE]);

/* Puts the header and the checksum around the payload, which is at `out` + CHUNK_HEADER_SIZE. */
struct bytes chunk_frame(const struct chunk *chunk, uint8_t *out);

/* Checks CHUNK_HEADER_SIZE bytes and fills in all but `payload`. */
bool chunk_parse_header(const uint8_t *header, struct chunk *chunk);

/* Checks the whole chunk that `data` starts with. */
bool chunk_parse(struct bytes data, struct chunk *chunk);

/* Checks `payload`, and the checksum after it, against a header that was parsed before. */
bool chunk_payload_holds(const struct chunk *chunk);

/* The offset of the first sync word, or of a part of one that ends `data`; or `data.size`. */
size_t chunk_find_sync(struct bytes data);

/* Each mends one damaged byte in place, in a header or in the rest of a chunk with a good one. */
bool chunk_repair_header(uint8_t *header);
bool chunk_repair_payload(const struct chunk *chunk, uint8_t *start);

#endif
