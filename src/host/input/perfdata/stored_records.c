#include "host/input/perfdata/stored_records.h"

#define PIECE_SIZE (32 * KIB)

static bool is_simpleperf(uint32_t type)
{
	return type >= SIMPLEPERF_FIRST && type < SIMPLEPERF_LIMIT;
}

static uint32_t stored_size(const struct perf_event_header *header)
{
	return is_simpleperf(header->type) ? simpleperf_record_size(header) : header->size;
}

static bool is_plausible(const struct perf_event_header *header)
{
	return header->type && (header->type < PERF_USER_LIMIT || is_simpleperf(header->type)) &&
	       stored_size(header) >= sizeof(*header);
}

/*
 * Whether records seem to start at `offset`, after damage. The format has no marker to look for, so
 * the sign is a run of headers that lead to each other.
 */
static bool starts_records(const struct stored_records *records, struct bytes ahead, size_t offset)
{
	struct cursor in = cursor_over(ahead.data + offset, ahead.size - offset);

	for (unsigned run = 0; run < 4; run++) {
		struct perf_event_header header;

		if (run && in.left < sizeof(header))
			return run > 1 || ahead.size < WINDOW_PEEK_LIMIT;
		cursor_copy(&in, &header, sizeof(header));
		header = stored_header(&header, records->big_endian);
		if (!is_plausible(&header) || is_simpleperf(header.type) || header.size % 8)
			return false;
		cursor_take(&in, header.size - sizeof(header));
	}
	return true;
}

/* A record of a type that is out of the known ranges is no damage if records go on after it. */
static bool is_unknown_record(struct stored_records *records,
			      const struct perf_event_header *header)
{
	struct bytes ahead = window_peek(&records->window, WINDOW_PEEK_LIMIT);

	if (!header->type || !header->size || header->size % 8 || header->size > ahead.size ||
	    is_simpleperf(header->type))
		return false;
	return header->size == ahead.size || starts_records(records, ahead, header->size);
}

static void skip_damage(struct stored_records *records)
{
	struct bytes ahead;

	do {
		window_skip(&records->window, 8);
		records->damaged_bytes += 8;
		ahead = window_peek(&records->window, WINDOW_PEEK_LIMIT);
	} while (ahead.size >= sizeof(struct perf_event_header) &&
		 !starts_records(records, ahead, 0));
}

void stored_records_catch_up(struct stored_records *records)
{
	window_skip(&records->window, records->unskipped);
	records->unskipped = 0;
}

/* Splits a large record as simpleperf mostly has done itself. No bytes if the file ends in it. */
static struct bytes next_piece(struct stored_records *records)
{
	struct bytes piece = window_peek(&records->window, min_u64(records->unsplit, PIECE_SIZE));
	struct builder out = record_begin(&records->aligned,
					  piece.size ? SIMPLEPERF_PIECE : SIMPLEPERF_LAST_PIECE, 0);

	records->is_splitting = piece.size;
	if (records->unsplit && !piece.size) {
		records->is_cut = true;
		return piece;
	}
	if (piece.size)
		builder_put(&out, piece.data, piece.size);
	records->unskipped = piece.size;
	records->unsplit -= (uint32_t)piece.size;
	/* A piece has no padding. */
	records->aligned.header.size = (uint16_t)out.size;
	records->aligned.header = stored_header(&records->aligned.header, records->big_endian);
	return (struct bytes){ records->aligned.bytes, out.size };
}

/* Gives the next record as it is stored, or no bytes at the end. */
static struct bytes next_stored(struct stored_records *records)
{
	for (;;) {
		struct perf_event_header header;

		stored_records_catch_up(records);
		if (records->is_splitting)
			return next_piece(records);

		struct bytes shown = window_peek(&records->window, sizeof(header));

		if (shown.size == sizeof(header)) {
			header = stored_header(shown.data, records->big_endian);
			if (!is_plausible(&header) && !is_unknown_record(records, &header)) {
				skip_damage(records);
				continue;
			}
			if (stored_size(&header) > UINT16_MAX) {
				records->unsplit = stored_size(&header);
				return next_piece(records);
			}
			records->unskipped = header.size;
			shown = window_peek(&records->window, header.size);
			if (shown.size == header.size)
				return shown;
		}
		records->damaged_bytes += shown.size;
		records->is_cut |=
			shown.size || (records->inflater && inflater_is_midway(records->inflater));
		return (struct bytes){ 0 };
	}
}

/* Returns false for a record that is not a compressed one. */
static bool feed_inflater(struct stored_records *records, struct bytes stored)
{
	struct cursor in = cursor_in_order(stored.data, stored.size, records->big_endian);
	struct perf_event_header header = stored_header(stored.data, records->big_endian);

	cursor_take(&in, sizeof(header));
	if (header.type != PERF_USER_COMPRESSED && header.type != PERF_USER_COMPRESSED2)
		return false;
	if (!records->inflater)
		records->inflater = inflater_create(records->big_endian);
	inflater_feed(records->inflater, header.type == PERF_USER_COMPRESSED
						 ? cursor_rest(&in)
						 : cursor_bytes(&in, cursor_u64(&in)));
	return true;
}

const struct perf_event_header *stored_records_next(struct stored_records *records)
{
	struct bytes found = { 0 };

	do {
		if (records->inflater) {
			found = inflater_next(records->inflater);
			records->damaged_bytes += inflater_take_damage(records->inflater);
			records->last_was_packed = found.size;
			if (found.size)
				break;
		}
		found = next_stored(records);
	} while (found.size && feed_inflater(records, found));
	if (!found.size || (!records->big_endian && (uintptr_t)found.data % 8 == 0))
		return (const void *)found.data;
	memmove(records->aligned.bytes, found.data, found.size);
	records->aligned.header = stored_header(&records->aligned.header, records->big_endian);
	return &records->aligned.header;
}

void stored_records_close(struct stored_records *records)
{
	inflater_destroy(records->inflater);
	window_close(&records->window);
}
