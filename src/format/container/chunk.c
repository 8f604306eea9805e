#include "format/container/chunk.h"

#include "base/builder.h"
#include "base/cursor.h"

#define HEADER_FIELDS_SIZE (CHUNK_HEADER_SIZE - CHECKSUM_SIZE)

void recording_preamble(uint8_t out[RECORDING_PREAMBLE_SIZE])
{
	struct builder preamble = builder_over(out, RECORDING_PREAMBLE_SIZE);

	builder_put(&preamble, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
	builder_u16(&preamble, LITTLE_U16(RECORDING_VERSION));
	builder_u16(&preamble, LITTLE_U16(UINT16_MAX - RECORDING_VERSION));
}

/* The sequence number is in the seed so that a payload cannot pass under another's header. */
static uint64_t payload_seed(const struct chunk *chunk)
{
	return chunk->recording_id ^ chunk->sequence;
}

struct bytes chunk_frame(const struct chunk *chunk, uint8_t *out)
{
	const uint32_t fields[] = { LITTLE_U32(chunk->kind | chunk->payload_size << 8),
				    LITTLE_U32(chunk->flags | chunk->records_size << 8),
				    LITTLE_U32(chunk->sequence) };
	struct builder header = builder_over(out, HEADER_FIELDS_SIZE);

	builder_put(&header, CHUNK_SYNC, CHUNK_SYNC_SIZE);
	builder_put(&header, fields, sizeof(fields));
	builder_u64(&header, LITTLE_U64(chunk->recording_id));
	checksum_append(0, out, HEADER_FIELDS_SIZE);
	checksum_append(payload_seed(chunk), out + CHUNK_HEADER_SIZE, chunk->payload_size);
	return (struct bytes){ out, chunk_size(chunk) };
}

bool chunk_parse_header(const uint8_t *header, struct chunk *chunk)
{
	struct cursor in =
		cursor_little(header + CHUNK_SYNC_SIZE, HEADER_FIELDS_SIZE - CHUNK_SYNC_SIZE);

	if (memcmp(header, CHUNK_SYNC, CHUNK_SYNC_SIZE) != 0 ||
	    !checksum_holds(0, header, HEADER_FIELDS_SIZE))
		return false;
	chunk->kind = cursor_u8(&in);
	chunk->payload_size = (uint32_t)cursor_number(&in, 3);
	chunk->flags = cursor_u8(&in);
	chunk->records_size = (uint32_t)cursor_number(&in, 3);
	chunk->sequence = cursor_u32(&in);
	chunk->recording_id = cursor_u64(&in);
	chunk->payload = NULL;
	return chunk->payload_size <= CHUNK_MAX_PAYLOAD && chunk->records_size <= CHUNK_MAX_PAYLOAD;
}

bool chunk_parse(struct bytes data, struct chunk *chunk)
{
	if (data.size < CHUNK_OVERHEAD || !chunk_parse_header(data.data, chunk) ||
	    data.size < chunk_size(chunk))
		return false;
	chunk->payload = data.data + CHUNK_HEADER_SIZE;
	return chunk_payload_holds(chunk);
}

bool chunk_payload_holds(const struct chunk *chunk)
{
	return checksum_holds(payload_seed(chunk), chunk->payload, chunk->payload_size);
}

size_t chunk_find_sync(struct bytes data)
{
	for (size_t at = 0; at < data.size; at++) {
		const uint8_t *found = memchr(data.data + at, CHUNK_SYNC[0], data.size - at);

		if (!found)
			break;
		at = (size_t)(found - data.data);
		if (memcmp(found, CHUNK_SYNC, min_size(CHUNK_SYNC_SIZE, data.size - at)) == 0)
			return at;
	}
	return data.size;
}

bool chunk_repair_header(uint8_t *header)
{
	return checksum_repair(0, header, HEADER_FIELDS_SIZE);
}

bool chunk_repair_payload(const struct chunk *chunk, uint8_t *start)
{
	return checksum_repair(payload_seed(chunk), start + CHUNK_HEADER_SIZE, chunk->payload_size);
}
