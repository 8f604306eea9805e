#include "read/scanner.h"

#include <string.h>

/* What lies between two good chunks. */
struct gap {
	uint64_t size;
	uint64_t size_to_last_nonzero;
	bool unfinished; /* the gap starts with a chunk that the end of the input cuts */
};

static bool read_header(struct bytes head, struct chunk *chunk, bool *mended)
{
	uint8_t copy[CHUNK_HEADER_SIZE];

	*mended = !chunk_parse_header(head.data, chunk);
	if (!*mended)
		return true;
	memcpy(copy, head.data, sizeof(copy));
	return chunk_repair_header(copy) && chunk_parse_header(copy, chunk);
}

/*
 * A damaged chunk is searched for headers, since bytes may have dropped out of it. A file of
 * headers that overlap would make that quadratic.
 */
static bool has_wasted_too_much(const struct scanner *scanner)
{
	return scanner->wasted > 4 * (scanner->input->position + CHUNK_MAX_PAYLOAD);
}

static bool read_payload(struct scanner *scanner, struct bytes data, struct chunk *chunk,
			 bool header_mended)
{
	uint8_t *copy;

	data.size = chunk_size(chunk);
	if (!header_mended && chunk_parse(data, chunk))
		return true;
	VECTOR_RESERVE(&scanner->mended, data.size);
	data.data = copy = memcpy(scanner->mended.items, data.data, data.size);
	chunk_repair_header(copy);
	if (!chunk_parse(data, chunk)) {
		if (!chunk_repair_payload(chunk, copy) || !chunk_parse(data, chunk)) {
			scanner->wasted += data.size;
			return false;
		}
		scanner->damaged_bytes++;
	}
	scanner->damaged_bytes += header_mended;
	return true;
}

/* Passes over at least one byte, and up to the next place where a chunk may start. */
static void widen_gap(struct input *input, struct gap *gap)
{
	struct bytes data = input_peek(input, 1);
	size_t size = 1 + chunk_find_sync((struct bytes){ data.data + 1, data.size - 1 });
	size_t nonzero = size;

	while (nonzero && !data.data[nonzero - 1])
		nonzero--;
	if (nonzero)
		gap->size_to_last_nonzero = gap->size + nonzero;
	gap->size += size;
	input_skip(input, size);
}

enum finding {
	FOUND_NOTHING,
	FOUND_CHUNK,
	FOUND_UNWANTED,
	FOUND_ANOTHER,
	FOUND_END
};

static enum finding look_here(struct scanner *scanner, struct chunk *chunk, struct gap *gap)
{
	struct bytes data = input_peek(scanner->input, CHUNK_HEADER_SIZE);
	bool mended;

	if (data.size < CHUNK_HEADER_SIZE) {
		if (!data.size)
			return FOUND_END;
		gap->unfinished |= !gap->size && chunk_find_sync(data) == 0;
		return FOUND_NOTHING;
	}
	if (!read_header(data, chunk, &mended))
		return FOUND_NOTHING;
	if (scanner->identified && chunk->recording_id != scanner->recording_id)
		return FOUND_ANOTHER;
	/* An old sequence number: a serial line or a copy has repeated this chunk. */
	if (scanner->identified && (int32_t)(chunk->sequence - scanner->next_sequence) < 0)
		return FOUND_NOTHING;
	scanner->recording_id = chunk->recording_id;
	if (scanner->only_kind && chunk->kind != scanner->only_kind)
		return FOUND_UNWANTED;
	if (has_wasted_too_much(scanner))
		return FOUND_NOTHING;
	data = input_peek(scanner->input, chunk_size(chunk));
	if (data.size < chunk_size(chunk)) {
		gap->unfinished |= !gap->size;
		scanner->wasted += data.size;
		return FOUND_NOTHING;
	}
	return read_payload(scanner, data, chunk, mended) ? FOUND_CHUNK : FOUND_NOTHING;
}

static enum finding look_next(struct scanner *scanner, struct chunk *chunk, struct gap *gap)
{
	input_skip(scanner->input, scanner->shown);
	scanner->shown = 0;
	return look_here(scanner, chunk, gap);
}

static void accept_chunk(struct scanner *scanner, const struct chunk *chunk, const struct gap *gap)
{
	uint32_t missing = scanner->identified ? chunk->sequence - scanner->next_sequence : 0;

	/* Chunks that are missing without a gap count with the least size of a chunk. */
	scanner->damaged_bytes += gap->size ? gap->size : (uint64_t)missing * CHUNK_OVERHEAD;
	scanner->identified = true;
	scanner->next_sequence = chunk->sequence + 1;
	scanner->shown = chunk_size(chunk);
}

static bool starts_recording(struct input *input)
{
	struct bytes data = input_peek(input, RECORDING_MAGIC_SIZE);

	return data.size >= RECORDING_MAGIC_SIZE &&
	       !memcmp(data.data, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
}

bool scanner_next(struct scanner *scanner, struct chunk *chunk)
{
	struct gap gap = { 0 };

	for (;;) {
		enum finding finding = look_next(scanner, chunk, &gap);

		switch (finding) {
		case FOUND_CHUNK:
		case FOUND_UNWANTED:
			accept_chunk(scanner, chunk, &gap);
			if (finding == FOUND_CHUNK)
				return true;
			break;
		case FOUND_NOTHING:
			if (scanner->complete) {
				scanner->met_another = starts_recording(scanner->input);
				return false;
			}
			widen_gap(scanner->input, &gap);
			break;
		case FOUND_ANOTHER:
			/* Any gap is the rest of an older chunk, partly overwritten: no damage. */
			scanner->met_another = true;
			return false;
		case FOUND_END:
			/* A power cut may leave zeros where the file had grown. */
			if (!gap.unfinished)
				scanner->damaged_bytes += gap.size_to_last_nonzero;
			return false;
		}
	}
}

bool scanner_next_adjacent(struct scanner *scanner, struct chunk *chunk)
{
	struct gap gap = { 0 };

	if (look_next(scanner, chunk, &gap) != FOUND_CHUNK)
		return false;
	accept_chunk(scanner, chunk, &gap);
	return true;
}

void scanner_free(struct scanner *scanner)
{
	free(scanner->mended.items);
}
