/* Reads the records of a perf.data, in the file or the pipe layout. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/input/perfdata/file_header.h"
#include "host/input/perfdata/inflater.h"
#include "host/input/perfdata/layout.h"
#include "host/input/perfdata/perf_data.h"

struct reader {
	struct source source;
	struct read_window window;
	struct perf_data_header header;
	struct inflater *inflater; /* NULL until a compressed record has come */
	bool whole;		   /* nothing suggests that the file was cut */
	bool ended;
	/* Losses that PERF_RECORD_LOST has told, and that no total has repeated yet. */
	uint64_t told_lost;

	/* The size of the last record given out, which is still at the window's start. */
	uint64_t unskipped;
	/* The record to give out once the header's queue is empty. */
	const struct perf_event_header *waiting;
	struct aux_record aux; /* the buffer that is being cut into pieces */
	struct record_buffer aligned;
};

static bool is_simpleperf(uint32_t type)
{
	return type >= SIMPLEPERF_FIRST && type < SIMPLEPERF_LIMIT;
}

static uint32_t stored_size(const struct perf_event_header *header)
{
	return is_simpleperf(header->type) ? (uint32_t)header->misc << 16 | header->size
					   : header->size;
}

static bool is_plausible(const struct perf_event_header *header)
{
	return header->type && (header->type < PERF_USER_LIMIT || is_simpleperf(header->type)) &&
	       stored_size(header) >= sizeof(*header);
}

/*
 * Whether records seem to start here, after damage. The format has no marker to look for, so the
 * sign is a run of headers that lead to each other.
 */
static bool starts_records(struct bytes ahead)
{
	struct cursor in = cursor_over(ahead.data, ahead.size);

	for (unsigned run = 0; run < 4; run++) {
		struct perf_event_header header;

		if (run && in.left < sizeof(header))
			return run > 1 || ahead.size < WINDOW_PEEK_LIMIT;
		cursor_copy(&in, &header, sizeof(header));
		if (!is_plausible(&header) || is_simpleperf(header.type) || header.size % 8)
			return false;
		cursor_take(&in, header.size - sizeof(header));
	}
	return true;
}

static void skip_damage(struct reader *reader)
{
	struct bytes ahead;

	do {
		window_skip(&reader->window, 8);
		reader->source.damaged_bytes += 8;
		ahead = window_peek(&reader->window, WINDOW_PEEK_LIMIT);
	} while (ahead.size >= sizeof(struct perf_event_header) && !starts_records(ahead));
}

static void catch_up(struct reader *reader)
{
	window_skip(&reader->window, reader->unskipped);
	reader->unskipped = 0;
}

/* Gives the next record as it is stored, or no bytes at the end. */
static struct bytes next_stored(struct reader *reader)
{
	for (;;) {
		struct perf_event_header header;

		catch_up(reader);
		struct bytes shown = window_peek(&reader->window, sizeof(header));

		if (shown.size == sizeof(header)) {
			memcpy(&header, shown.data, sizeof(header));
			if (!is_plausible(&header)) {
				skip_damage(reader);
				continue;
			}
			reader->unskipped = stored_size(&header);
			if (reader->unskipped > UINT16_MAX)
				continue;
			shown = window_peek(&reader->window, header.size);
			if (shown.size == header.size)
				return shown;
		}
		reader->source.damaged_bytes += shown.size;
		reader->whole &= !shown.size;
		return (struct bytes){ 0 };
	}
}

static const struct perf_event_header *align_record(struct reader *reader, struct bytes stored)
{
	if ((uintptr_t)stored.data % 8 == 0)
		return (const void *)stored.data;
	return memcpy(reader->aligned.bytes, stored.data, stored.size);
}

static int take_attr(struct reader *reader, struct cursor *in, struct error *err)
{
	struct cursor ahead = *in;

	cursor_u32(&ahead);
	uint32_t size = cursor_u32(&ahead);

	if (header_add_event(&reader->header, cursor_bytes(in, size ? size : PERF_ATTR_SIZE_VER0),
			     err))
		return -1;
	return header_add_ids(&reader->header, reader->header.events.count - 1, cursor_rest(in),
			      err);
}

static int take_simpleperf_ids(struct reader *reader, struct cursor *in, struct error *err)
{
	cursor_u64(in); /* their count */
	while (in->left) {
		uint64_t index = cursor_u64(in);

		if (header_add_ids(&reader->header, index, cursor_bytes(in, sizeof(uint64_t)), err))
			return -1;
	}
	return 0;
}

static void take_tracing_data(struct reader *reader, uint32_t size)
{
	catch_up(reader);
	uint8_t *data = size <= HEADER_SIZE_LIMIT ? window_take(&reader->window, size) : NULL;

	if (!data || !header_add_tracing_data(&reader->header, (struct bytes){ data, size }))
		reader->source.damaged_bytes += size;
	free(data);
}

static void begin_aux(struct reader *reader, struct cursor *in)
{
	struct aux_record *aux = &reader->aux;

	aux->total_size = cursor_u64(in);
	aux->offset = cursor_u64(in);
	aux->reference = cursor_u64(in);
	aux->stream = cursor_u32(in);
	aux->tid = cursor_u32(in);
	aux->cpu = cursor_u32(in);
	aux->position = 0;
}

static void queue_aux_piece(struct reader *reader)
{
	struct aux_record *aux = &reader->aux;

	catch_up(reader);
	aux->data = window_peek(&reader->window,
				min_u64(aux->total_size - aux->position, AUX_PIECE_SIZE));
	if (!aux->data.size) {
		reader->whole = false;
		aux->position = aux->total_size;
		return;
	}
	header_announce(&reader->header);
	header_put(&reader->header, aux_record_build(&reader->header.buffer, aux));
	reader->unskipped = aux->data.size;
	aux->position += aux->data.size;
}

/*
 * Takes the records that depend on the bytes in the window, such as compressed ones. They count
 * only in the file itself, never inside compressed data.
 */
static bool take_outer(struct reader *reader, struct bytes stored)
{
	struct cursor in = cursor_over(stored.data, stored.size);
	struct perf_event_header header;

	cursor_copy(&in, &header, sizeof(header));
	switch (header.type) {
	case PERF_USER_COMPRESSED:
	case PERF_USER_COMPRESSED2:
		if (!reader->inflater)
			reader->inflater = inflater_create();
		inflater_feed(reader->inflater, header.type == PERF_USER_COMPRESSED
							? cursor_rest(&in)
							: cursor_bytes(&in, cursor_u64(&in)));
		return true;
	case PERF_USER_TRACING_DATA:
		take_tracing_data(reader, cursor_u32(&in));
		return true;
	case PERF_USER_AUXTRACE:
		begin_aux(reader, &in);
		return true;
	default:
		return false;
	}
}

/*
 * perf 6.1 ends a file with each counter's total of losses, in a record with no task and no time.
 * Most of them were told before. Returns false for the kernel's own record of that type.
 */
static bool take_lost_total(struct reader *reader, struct cursor *in)
{
	uint64_t total = cursor_u64(in);
	uint64_t told = min_u64(total, reader->told_lost);
	const struct loss_record rest = { 0, total - told, LOSS_RING_FULL, UINT32_MAX };

	for (int word = 0; word < 2; word++)
		if (cursor_u64(in) || cursor_overran(in))
			return false;
	reader->told_lost -= told;
	if (rest.count)
		header_put(&reader->header, loss_record_build(&reader->header.buffer, &rest));
	return true;
}

/*
 * Makes the record `reader->waiting`, unless it belongs to the header or has no place in a stream.
 */
static int take(struct reader *reader, const struct perf_event_header *record, struct error *err)
{
	struct perf_data_header *header = &reader->header;
	struct cursor in = record_body(record);
	uint64_t key;

	switch (record->type) {
	case PERF_RECORD_LOST:
		cursor_u64(&in); /* the event's id */
		reader->told_lost += cursor_u64(&in);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (take_lost_total(reader, &in))
			return 0;
		break;
	case PERF_USER_ATTR:
		return take_attr(reader, &in, err);
	case SIMPLEPERF_EVENT_ID:
		return take_simpleperf_ids(reader, &in, err);
	case PERF_USER_EVENT_TYPE:
		key = cursor_u64(&in);
		header_set_name(header, NAME_OF_TRACEPOINT, key, cursor_rest(&in));
		return 0;
	case PERF_USER_BUILD_ID:
		header_add_build_ids(header, (struct bytes){ (const void *)record, record->size });
		return 0;
	case PERF_USER_FEATURE:
		key = cursor_u64(&in);
		if (!header_add_feature(header, key, cursor_rest(&in)))
			reader->source.damaged_bytes += record->size;
		return 0;
	case PERF_USER_EVENT_UPDATE:
		if (cursor_u64(&in) != EVENT_UPDATE_NAME)
			break;
		key = cursor_u64(&in);
		header_rename_event(header, key, cursor_rest(&in));
		return 0;
	case PERF_USER_COMPRESSED:
	case PERF_USER_COMPRESSED2:
	case PERF_USER_TRACING_DATA:
	case PERF_USER_AUXTRACE:
		reader->source.damaged_bytes += record->size;
		return 0;
	default:
		break;
	}
	if (record->type >= PERF_USER_LIMIT)
		return 0;
	if (header->events_changed)
		header_announce(header);
	reader->waiting = record;
	return 0;
}

static int finish(struct reader *reader, struct error *err)
{
	struct perf_data_header *header = &reader->header;

	reader->ended = true;
	if (reader->window.error_number)
		return fail_errno(err, reader->window.error_number, "cannot read it");
	header_announce(header);
	if (reader->whole && header->events.count &&
	    !(reader->inflater && inflater_is_midway(reader->inflater)))
		header_put(header, end_record_build(&header->buffer,
						    &(struct end_record){ .reason = "finished" }));
	return 0;
}

static int advance(struct reader *reader, struct error *err)
{
	struct bytes stored;

	if (reader->aux.position < reader->aux.total_size) {
		queue_aux_piece(reader);
		return 0;
	}
	if (reader->inflater) {
		stored = inflater_next(reader->inflater);
		reader->source.damaged_bytes += inflater_take_damage(reader->inflater);
		if (stored.size)
			return take(reader, align_record(reader, stored), err);
	}
	stored = next_stored(reader);
	reader->source.position = reader->window.position;
	if (!stored.size)
		return finish(reader, err);
	return take_outer(reader, stored) ? 0 : take(reader, align_record(reader, stored), err);
}

static int reader_next(struct source *source, const struct perf_event_header **record,
		       struct error *err)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	for (;;) {
		if ((*record = header_next(&reader->header)))
			return 1;
		if ((*record = reader->waiting)) {
			reader->waiting = NULL;
			return 1;
		}
		if (reader->ended)
			return 0;
		if (advance(reader, err)) {
			error_prefix(err, "%s", reader->window.input->name);
			return -1;
		}
	}
}

static void reader_close(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	inflater_destroy(reader->inflater);
	header_free(&reader->header);
	window_close(&reader->window);
	free(reader);
}

static bool has_magic(struct bytes head, const char *magic)
{
	return head.size >= PERF_MAGIC_SIZE && memcmp(head.data, magic, PERF_MAGIC_SIZE) == 0;
}

static bool recognizes(struct bytes head)
{
	return has_magic(head, PERF_MAGIC) || has_magic(head, PERF_MAGIC_BIG_ENDIAN) ||
	       has_magic(head, PERF_MAGIC_VERSION_1);
}

static int start(struct reader *reader, struct error *err)
{
	struct read_window *window = &reader->window;
	struct bytes head = window_peek(window, PERF_PIPE_HEADER_SIZE);
	struct cursor in = cursor_over(head.data, head.size);
	struct file_condition condition = { .whole = true };

	if (has_magic(head, PERF_MAGIC_BIG_ENDIAN))
		return fail(err, "it is a big-endian perf.data, which perflet does not read\n"
				 "perf reads it on any machine");
	if (!has_magic(head, PERF_MAGIC))
		return fail(err, "it is a perf.data of version 1, which perflet does not read\n"
				 "convert it with `perf inject -i OLD -o NEW`");
	cursor_take(&in, PERF_MAGIC_SIZE);
	if (cursor_u64(&in) == PERF_PIPE_HEADER_SIZE)
		window_skip(window, PERF_PIPE_HEADER_SIZE);
	else if ((window->fd < 0 && window_spool(window, err)) ||
		 file_header_read(window, &reader->header, &condition, err))
		return -1;
	reader->whole = condition.whole;
	reader->source.damaged_bytes = condition.damaged_bytes;
	reader->source.size = window->file_size;
	reader->source.lasting = window_map_whole(window);
	return 0;
}

/* A file that has changed since then is not the one that was mapped. */
static void put_time_written(struct reader *reader, const struct input *input)
{
	struct stat status;
	char time[24];

	while (input->inner)
		input = input->inner;
	if (fstat(input->fd, &status) || !S_ISREG(status.st_mode))
		return;
	text_format(time, sizeof(time), "%" PRIu64, clock_of(status.st_mtim));
	header_put_property(&reader->header, PROPERTY_WRITTEN, time);
}

static struct source *reader_open(struct input *input, const struct notifier *notifier,
				  struct error *err)
{
	struct reader *reader = HEAP_NEW(struct reader);

	(void)notifier;
	reader->source = (struct source){
		.next = reader_next, .close = reader_close, .kind = "perf.data", .version = 2
	};
	input->owner = &reader->source;
	window_open(&reader->window, input);
	header_init(&reader->header);
	put_time_written(reader, input);
	if (start(reader, err)) {
		error_prefix(err, "%s", input->name);
		reader_close(&reader->source);
		return NULL;
	}
	return &reader->source;
}

const struct source_kind perf_data_source_kind = { .recognizes = recognizes, .open = reader_open };
