/* Reads the records of a perf.data, in the file or the pipe layout. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/input/perfdata/deferred_chains.h"
#include "host/input/perfdata/file_header.h"
#include "host/input/perfdata/folder.h"
#include "host/input/perfdata/injected_mappings.h"
#include "host/input/perfdata/layout.h"
#include "host/input/perfdata/off_cpu.h"
#include "host/input/perfdata/perf_data.h"
#include "host/input/perfdata/relative.h"
#include "host/input/perfdata/stored_records.h"

struct reader {
	struct source source;
	const struct notifier *notifier;
	struct perf_data_header header;
	struct folder *folder; /* the files that hold the rest of the records, or NULL */
	bool file_ended;
	bool ended;
	bool has_samples; /* in the file itself */
	bool has_guests;
	/* Losses that PERF_RECORD_LOST has told, and that no total has repeated yet. */
	uint64_t told_lost;

	/* The record to give out once the header's queue is empty. */
	const struct perf_event_header *waiting;
	struct aux_record aux;		  /* the buffer that is being cut into pieces */
	struct deferred_chains *deferred; /* NULL unless an event defers its call chains */
	struct off_cpu_threads off_cpu;
	struct stored_records file;
	struct record_buffer mended;
};

/* The records that perf has added keep the file's byte order. */
static struct cursor body_of(const struct reader *reader, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);

	in.big_endian = reader->file.big_endian && record->type >= RECORD_FIRST_SYNTHETIC;
	return in;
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

static void take_tracing_data(struct reader *reader, uint32_t size)
{
	stored_records_catch_up(&reader->file);
	uint8_t *data = size <= HEADER_SIZE_LIMIT ? window_take(&reader->file.window, size) : NULL;

	if (!data || !header_add_tracing_data(&reader->header, (struct bytes){ data, size }))
		reader->file.damaged_bytes += size;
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

static void queue_packed_aux(struct reader *reader)
{
	struct aux_record *aux = &reader->aux;
	struct bytes packed = { .size = min_u64(aux->total_size, HEADER_SIZE_LIMIT) };

	packed.data = window_take(&reader->file.window, packed.size);
	if (!packed.data || !relative_put_packed_trace(&reader->header, *aux, packed))
		reader->file.damaged_bytes += packed.size;
	free((void *)packed.data);
	aux->position = aux->total_size;
}

static void queue_aux_piece(struct reader *reader)
{
	struct aux_record *aux = &reader->aux;

	stored_records_catch_up(&reader->file);
	aux->data = window_peek(&reader->file.window,
				min_u64(aux->total_size - aux->position, AUX_PIECE_SIZE));
	if (!aux->data.size) {
		reader->file.is_cut = true;
		aux->position = aux->total_size;
		return;
	}
	header_announce(&reader->header);
	if (!aux->position && relative_trace_is_packed(&reader->header, aux->data)) {
		queue_packed_aux(reader);
		return;
	}
	header_put(&reader->header, aux_record_build(&reader->header.buffer, aux));
	reader->file.unskipped = aux->data.size;
	aux->position += aux->data.size;
}

/* Takes the records that have data after them. They count only outside compressed data. */
static bool take_outer(struct reader *reader, const struct perf_event_header *record)
{
	struct cursor in = body_of(reader, record);

	if (record->type == PERF_USER_TRACING_DATA && record->size <= TRACING_RECORD_SIZE)
		take_tracing_data(reader, cursor_u32(&in));
	else if (record->type == PERF_USER_AUXTRACE)
		begin_aux(reader, &in);
	else
		return false;
	return true;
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

/* Gives a record of the kernel's or of perf's the plain form that streams have. */
static void pass_on(struct reader *reader, const struct perf_event_header *record)
{
	struct perf_data_header *header = &reader->header;

	if (header->changed)
		header_announce(header);
	if (!header->machine.is_settled)
		header_see_addresses(header, record);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		record = injected_mapping_mend(record, &header->catalog, &reader->has_guests,
					       &reader->mended);
	if (header->has_packed_off_cpu)
		record =
			off_cpu_unpack(&reader->off_cpu, record, &header->catalog, &reader->mended);
	if (header->defers_chains && !reader->deferred)
		reader->deferred = deferred_chains_create(header);
	if (!reader->deferred || !deferred_chains_take(reader->deferred, record))
		reader->waiting = record;
}

/* Passes the record on, unless it belongs to the header or has no place in a stream. */
static int take(struct reader *reader, const struct perf_event_header *record, struct error *err)
{
	struct perf_data_header *header = &reader->header;
	struct cursor in = body_of(reader, record);
	uint64_t key;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		reader->has_samples |= !reader->file_ended;
		pass_on(reader, record);
		return 0;
	case PERF_USER_ID_INDEX:
		if (reader->folder)
			folder_see_id_index(reader->folder, &in);
		break;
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
	case PERF_USER_EVENT_TYPE:
		key = cursor_u64(&in);
		header_set_name(header, NAME_OF_TRACEPOINT, key, cursor_rest(&in));
		return 0;
	case PERF_USER_BUILD_ID:
		header_add_build_id(header, record->misc, &in);
		return 0;
	case PERF_USER_FEATURE:
		key = cursor_u64(&in);
		/* The last feature is an empty one, whose number differs between versions. */
		if (in.left && !header_add_feature(header, key, cursor_rest(&in)))
			reader->file.damaged_bytes += record->size;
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
		reader->file.damaged_bytes += record->size;
		return 0;
	default:
		break;
	}
	unread_see_record(&header->unread, record->type);
	if (record->type < PERF_USER_LIMIT)
		pass_on(reader, record);
	return 0;
}

static void report_unread(struct reader *reader)
{
	char list[UNREAD_LIST_SIZE];

	if (!unread_list(&reader->header.unread, list))
		return;
	header_put_property(&reader->header, PROPERTY_UNREAD, list);
	notify(reader->notifier,
	       "warning: %s holds what perflet does not read: %s\n"
	       "the results may lack something; the program that wrote the file reads all of it",
	       reader->file.window.input->name, list);
}

static int finish(struct reader *reader, struct error *err)
{
	struct perf_data_header *header = &reader->header;
	bool whole = !reader->file.is_cut && header->events.count;

	reader->ended = true;
	if (reader->file.window.error_number)
		return fail_errno(err, reader->file.window.error_number, "cannot read it");
	header_announce(header);
	if (reader->deferred)
		deferred_chains_finish(reader->deferred);
	if (reader->folder)
		whole &= folder_check_whole(reader->folder, reader->has_samples, reader->notifier);
	reader->file.damaged_bytes += relative_unfinished_bytes(header);
	report_unread(reader);
	if (whole)
		header_put(header, end_record_build(&header->buffer,
						    &(struct end_record){ .reason = "finished" }));
	return 0;
}

static int advance(struct reader *reader, struct error *err)
{
	uint64_t *damaged_bytes = &reader->file.damaged_bytes;
	const struct perf_event_header *record =
		relative_next_early(&reader->header, damaged_bytes);

	if (reader->aux.position < reader->aux.total_size) {
		queue_aux_piece(reader);
		return 0;
	}
	if (!record && !reader->file_ended && (record = stored_records_next(&reader->file))) {
		if (!reader->file.last_was_packed && take_outer(reader, record))
			return 0;
		if (reader->header.changed && record->type < RECORD_FIRST_SYNTHETIC &&
		    reader->file.big_endian)
			header_announce(&reader->header); /* which gives the record's layout */
		stored_records_swap_last(&reader->file, &reader->header.catalog);
	} else if (!record && reader->folder) {
		reader->file_ended = true;
		if (reader->header.changed)
			header_announce(&reader->header);
		record = folder_next(reader->folder, &reader->header.catalog);
	}
	if (!record)
		return finish(reader, err);
	record = relative_take(&reader->header, record, damaged_bytes);
	return record ? take(reader, record, err) : 0;
}

static void update_progress(struct reader *reader)
{
	reader->source.position = reader->file.window.position;
	reader->source.damaged_bytes = reader->file.damaged_bytes;
	if (reader->folder)
		folder_add_progress(reader->folder, &reader->source);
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
			error_prefix(err, "%s", reader->file.window.input->name);
			return -1;
		}
		update_progress(reader);
	}
}

static void reader_close(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	deferred_chains_destroy(reader->deferred);
	off_cpu_threads_free(&reader->off_cpu);
	folder_close(reader->folder);
	header_free(&reader->header);
	stored_records_close(&reader->file);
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
	struct read_window *window = &reader->file.window;
	struct bytes head = window_peek(window, PERF_PIPE_HEADER_SIZE);
	bool big_endian = has_magic(head, PERF_MAGIC_BIG_ENDIAN);
	struct cursor in = cursor_in_order(head.data, head.size, big_endian);
	struct file_condition condition = { .whole = true };

	if (has_magic(head, PERF_MAGIC_VERSION_1))
		return fail(err, "it is a perf.data of version 1, which perflet does not read\n"
				 "convert it with `perf inject -i OLD -o NEW`");
	reader->file.big_endian = reader->header.catalog.big_endian = big_endian;
	if (big_endian)
		header_put_property(&reader->header, PROPERTY_BYTE_ORDER, "big");
	cursor_take(&in, PERF_MAGIC_SIZE);
	if (cursor_u64(&in) == PERF_PIPE_HEADER_SIZE)
		window_skip(window, PERF_PIPE_HEADER_SIZE);
	else if ((window->fd < 0 && window_spool(window, err)) ||
		 file_header_read(window, &reader->header, &condition, err))
		return -1;
	reader->file.is_cut = !condition.whole;
	reader->file.damaged_bytes = condition.damaged_bytes;
	reader->source.size = window->file_size;
	reader->source.lasting = window_map_whole(window);
	folder_put_kallsyms(window->input->name, &reader->header);
	if (condition.is_of_folder &&
	    !(reader->folder = folder_open(window->input->name, &reader->source.size, err)))
		return -1;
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

	reader->notifier = notifier;
	reader->source = (struct source){
		.next = reader_next, .close = reader_close, .kind = "perf.data", .version = 2
	};
	input->owner = &reader->source;
	window_open(&reader->file.window, input);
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
