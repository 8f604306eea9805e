#include "format/packer.h"

#include "base/builder.h"
#include "format/byte_order.h"
#include "format/codec/batch.h"
#include "format/codec/bytes_coder.h"
#include "format/container/chunk.h"
#include "format/record.h"

/* Room for the number that stands before a samples chunk's coded part. */
#define LENGTH_ROOM 8

struct packer {
	struct bytes_coder compressor;
	uint64_t recording_id;
	uint32_t sequence;
	bool hurried;
	uint8_t *buffer;
	size_t payload_capacity;
};

static size_t payload_capacity(size_t batch_limit)
{
	return max_size(batch_limit, PACKER_RECORDS_LIMIT) + LENGTH_ROOM;
}

size_t packer_memory(size_t batch_limit)
{
	return arena_cost(sizeof(struct packer)) +
	       arena_cost(payload_capacity(batch_limit) + CHUNK_OVERHEAD);
}

struct packer *packer_create(struct arena *arena, size_t batch_limit, uint64_t recording_id)
{
	struct packer *packer = arena_take(arena, sizeof(*packer));
	uint8_t *buffer = arena_take(arena, payload_capacity(batch_limit) + CHUNK_OVERHEAD);

	if (!packer || !buffer)
		return NULL;
	packer->recording_id = recording_id;
	packer->buffer = buffer;
	packer->payload_capacity = payload_capacity(batch_limit);
	return packer;
}

static struct builder begin_payload(struct packer *packer)
{
	return builder_over(packer->buffer + CHUNK_HEADER_SIZE, packer->payload_capacity);
}

/*
 * Ends the payload with `records`, compressed if that makes them smaller, and writes the chunk.
 * This is where a big-endian device's records become little-endian, in place and for a moment.
 */
static int write_chunk(struct packer *packer, struct chunk chunk, struct builder *payload,
		       struct bytes records, struct chunk_sink *out, struct error *err)
{
	size_t size = 0;

	if (NATIVE_BIG_ENDIAN)
		recorded_records_swap(records, SWAP_FROM_NATIVE);
	if (records.size && !(packer->hurried && chunk.kind == CHUNK_SAMPLES))
		size = bytes_compress(
			&packer->compressor, records, payload->data + payload->size,
			min_size(payload->capacity - payload->size, records.size - 1));
	if (size) {
		chunk.flags |= CHUNK_COMPRESSED;
		builder_reserve(payload, size);
	} else {
		builder_put(payload, records.data, records.size);
	}
	if (NATIVE_BIG_ENDIAN)
		recorded_records_swap(records, SWAP_TO_NATIVE);
	if (builder_overflowed(payload) || records.size > packer->payload_capacity)
		return fail(err, "%zu bytes of records do not fit in a chunk", records.size);
	chunk.payload_size = (uint32_t)payload->size;
	chunk.records_size = (uint32_t)records.size;
	chunk.sequence = packer->sequence;
	chunk.recording_id = packer->recording_id;
	if (out->write(out, chunk_frame(&chunk, packer->buffer), err) < 0)
		return -1;
	/* A gap in the numbers means damage, and the recorder states a failed write as a loss. */
	packer->sequence++;
	return 0;
}

static int write_records(struct packer *packer, uint8_t kind, uint8_t flags, struct bytes records,
			 struct chunk_sink *out, struct error *err)
{
	struct builder payload = begin_payload(packer);

	return write_chunk(packer, (struct chunk){ .kind = kind, .flags = flags }, &payload,
			   records, out, err);
}

int packer_begin(struct packer *packer, struct chunk_sink *out, struct error *err)
{
	const struct chunk begin = { .kind = CHUNK_BEGIN,
				     .sequence = packer->sequence++,
				     .recording_id = packer->recording_id };
	size_t size = chunk_frame(&begin, packer->buffer + RECORDING_PREAMBLE_SIZE).size;

	recording_preamble(packer->buffer);
	return out->write(out, (struct bytes){ packer->buffer, RECORDING_PREAMBLE_SIZE + size },
			  err);
}

int packer_write_batch(struct packer *packer, struct bytes batch, struct chunk_sink *out,
		       struct error *err)
{
	struct batch_parts parts = batch_parts(batch);
	struct chunk samples = { .kind = CHUNK_SAMPLES };
	struct builder payload = begin_payload(packer);
	uint8_t start = parts.starts_segment ? CHUNK_STARTS_SEGMENT : 0;
	uint8_t paired = parts.metadata.size && parts.coded.size ? CHUNK_PAIRED : 0;

	if (parts.metadata.size &&
	    write_records(packer, CHUNK_METADATA, start | paired, parts.metadata, out, err))
		return -1;
	if (!parts.coded.size)
		return 0;
	samples.flags = paired ? paired : start;
	builder_varint(&payload, parts.coded.size);
	builder_put(&payload, parts.coded.data, parts.coded.size);
	return write_chunk(packer, samples, &payload, parts.plain, out, err);
}

void packer_hurry(struct packer *packer, bool hurried)
{
	packer->hurried = hurried;
}

int packer_write_records(struct packer *packer, enum packed_records kind, struct bytes records,
			 struct chunk_sink *out, struct error *err)
{
	if (!records.size)
		return 0;
	if (!records_are_whole(records))
		return fail(err, "a record is malformed");
	return write_records(packer, kind == PACKED_SUPPLEMENT ? CHUNK_SUPPLEMENT : CHUNK_METADATA,
			     0, records, out, err);
}
