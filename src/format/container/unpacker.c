#include "format/container/unpacker.h"

#include "base/heap.h"
#include "format/byte_order.h"
#include "format/codec/bytes_coder.h"
#include "format/codec/decoder.h"

/* The expanded records of one chunk. */
struct record_list {
	VECTOR(uint64_t) storage;
	struct cursor unread;
};

struct unpacker {
	struct bytes_coder *decompressor;
	struct decoder *decoder;
	VECTOR(uint8_t) coded;
	bool decoding;
	size_t samples_chunk_size;
	uint64_t unreadable_bytes;

	struct record_list metadata;
	struct record_list plain;
	struct record_list orphans; /* metadata whose samples chunk never came; they go first */
	bool waiting;		    /* `metadata` is for the next chunk to interleave */
	uint32_t metadata_sequence;
};

struct unpacker *unpacker_create(struct sample_builder *builder)
{
	struct unpacker *unpacker = HEAP_NEW(struct unpacker);

	unpacker->decompressor = HEAP_NEW(struct bytes_coder);
	unpacker->decoder = decoder_create(builder);
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	free(unpacker->decompressor);
	decoder_free(unpacker->decoder);
	free(unpacker->coded.items);
	free(unpacker->metadata.storage.items);
	free(unpacker->plain.storage.items);
	free(unpacker->orphans.storage.items);
	free(unpacker);
}

/* A big-endian machine needs the sizes to find the records. Their bodies are the reader's job. */
static void swap_headers(uint64_t *words, size_t size)
{
	for (size_t at = 0; at < size / sizeof(*words);) {
		struct perf_event_header *record = (void *)(words + at);

		record_swap_header(record);
		at += max_size(1, align_up(record->size, sizeof(*words)) / sizeof(*words));
	}
}

static bool expand_records(struct unpacker *unpacker, const struct chunk *chunk,
			   struct bytes stored, struct record_list *list)
{
	size_t size = chunk->records_size;

	VECTOR_RESERVE(&list->storage, size / 8 + 1);
	if (chunk->flags & CHUNK_COMPRESSED) {
		if (!bytes_expand(unpacker->decompressor, stored, (uint8_t *)list->storage.items,
				  size))
			return false;
	} else if (stored.size != size) {
		return false;
	} else if (size) {
		memcpy(list->storage.items, stored.data, size);
	}
	if (NATIVE_BIG_ENDIAN)
		swap_headers(list->storage.items, size);
	if (!records_are_whole((struct bytes){ (const void *)list->storage.items, size }))
		return false;
	list->unread = cursor_over(list->storage.items, size);
	return true;
}

static bool feed_metadata(struct unpacker *unpacker, const struct chunk *chunk)
{
	struct bytes stored = { chunk->payload, chunk->payload_size };

	if (!expand_records(unpacker, chunk, stored, &unpacker->metadata))
		return false;
	unpacker->waiting = chunk->flags & CHUNK_PAIRED;
	unpacker->metadata_sequence = chunk->sequence;
	return true;
}

static bool feed_samples(struct unpacker *unpacker, const struct chunk *chunk)
{
	struct cursor in = cursor_over(chunk->payload, chunk->payload_size);
	struct bytes coded = cursor_bytes(&in, cursor_varint(&in));

	if (!coded.size || !expand_records(unpacker, chunk, cursor_rest(&in), &unpacker->plain))
		return false;
	VECTOR_RESERVE(&unpacker->coded, coded.size);
	coded.data = memcpy(unpacker->coded.items, coded.data, coded.size);
	unpacker->samples_chunk_size = chunk_size(chunk);
	unpacker->decoding = decoder_start(unpacker->decoder, coded);
	return unpacker->decoding;
}

void unpacker_feed(struct unpacker *unpacker, const struct chunk *chunk)
{
	bool readable = true;

	if (unpacker->waiting && !(chunk && chunk->kind == CHUNK_SAMPLES &&
				   chunk->sequence == unpacker->metadata_sequence + 1)) {
		struct record_list spare = unpacker->orphans;

		unpacker->orphans = unpacker->metadata;
		unpacker->metadata = spare;
	}
	unpacker->waiting = false;
	if (!chunk)
		return;
	if (chunk->kind == CHUNK_METADATA || chunk->kind == CHUNK_SUPPLEMENT)
		readable = feed_metadata(unpacker, chunk);
	else if (chunk->kind == CHUNK_SAMPLES)
		readable = feed_samples(unpacker, chunk);
	if (!readable)
		unpacker->unreadable_bytes += chunk_size(chunk);
}

const struct perf_event_header *unpacker_next(struct unpacker *unpacker)
{
	const struct perf_event_header *record = record_take(&unpacker->orphans.unread);

	while (!record && unpacker->decoding) {
		switch (decoder_next(unpacker->decoder, &record)) {
		case DECODED_RECORD:
			break;
		case DECODED_METADATA:
			record = record_take(&unpacker->metadata.unread);
			break;
		case DECODED_PLAIN:
			record = record_take(&unpacker->plain.unread);
			break;
		case DECODED_MALFORMED:
			unpacker->unreadable_bytes += unpacker->samples_chunk_size;
			unpacker->decoding = false;
			break;
		case DECODED_END:
			unpacker->decoding = false;
			break;
		}
	}
	if (!record && !unpacker->waiting)
		record = record_take(&unpacker->metadata.unread);
	return record ? record : record_take(&unpacker->plain.unread);
}

bool unpacker_took_stored(const struct unpacker *unpacker, const struct perf_event_header *record)
{
	const uint8_t *end = (const uint8_t *)record + align_up(record->size, 8);

	return end == unpacker->metadata.unread.next || end == unpacker->plain.unread.next ||
	       end == unpacker->orphans.unread.next;
}

bool unpacker_lacks_coder(const struct unpacker *unpacker)
{
	return decoder_lacks_coder(unpacker->decoder);
}

uint64_t unpacker_unreadable_bytes(const struct unpacker *unpacker)
{
	return unpacker->unreadable_bytes;
}
