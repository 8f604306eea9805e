#include "host/input/perfdata/file_header.h"

#include "host/input/perfdata/file_order.h"
#include "host/input/perfdata/relative.h"

#define EVENT_TYPE_NAME_SIZE 64

static uint8_t *read_section(struct read_window *window, struct perf_section section)
{
	if (section.size > HEADER_SIZE_LIMIT)
		return NULL;
	return window_read_at(window, section.offset, section.size);
}

static struct perf_section take_place(struct cursor *in)
{
	uint64_t offset = cursor_u64(in);

	return (struct perf_section){ offset, cursor_u64(in) };
}

static int fail_header(struct error *err)
{
	return fail(err, "its header is cut or damaged, so its records cannot be read");
}

static int read_event(struct read_window *window, struct perf_data_header *header,
		      struct bytes entry, struct error *err)
{
	struct cursor in = header_cursor(header, entry.data, entry.size);
	struct bytes attr = cursor_bytes(&in, entry.size - sizeof(struct perf_section));
	struct perf_section section = take_place(&in);

	if (header_add_event(header, attr, err))
		return -1;
	uint8_t *ids = read_section(window, section);

	if (!ids)
		return fail_header(err);
	int status = header_add_ids(header, header->events.count - 1,
				    (struct bytes){ ids, section.size }, err);

	free(ids);
	return status;
}

static int read_events(struct read_window *window, struct perf_data_header *header,
		       const struct perf_file_header *file, struct error *err)
{
	if (!file->attrs.size && file->attr_entry_size)
		return fail(
			err,
			"it has no events, and so no samples\n"
			"a file from `perf sched stats record` is for `perf sched stats report`");
	if (file->attr_entry_size <= sizeof(struct perf_section) ||
	    file->attr_entry_size > file->attrs.size)
		return fail_header(err);
	uint8_t *table = read_section(window, file->attrs);
	struct cursor in = cursor_over(table, file->attrs.size);
	int status = table ? 0 : fail_header(err);

	while (!status && in.left >= file->attr_entry_size)
		status = read_event(window, header, cursor_bytes(&in, file->attr_entry_size), err);
	free(table);
	return status;
}

/* Where versions up to 3.11 name their tracepoints. */
static void read_event_types(struct read_window *window, struct perf_data_header *header,
			     struct perf_section section)
{
	uint8_t *table = read_section(window, section);
	struct cursor in = header_cursor(header, table, table ? section.size : 0);

	for (unsigned i = 0; in.left && i < MAX_EVENTS; i++) {
		uint64_t id = cursor_u64(&in);

		header_set_name(header, NAME_OF_TRACEPOINT, id,
				cursor_bytes(&in, EVENT_TYPE_NAME_SIZE));
	}
	free(table);
}

static bool read_place(struct read_window *window, const struct perf_data_header *header,
		       uint64_t offset, struct perf_section *section)
{
	uint8_t *entry = window_read_at(window, offset, sizeof(*section));
	struct cursor in = header_cursor(header, entry, sizeof(*section));

	if (!entry)
		return false;
	*section = take_place(&in);
	free(entry);
	return section->offset <= window->file_size &&
	       section->size <= window->file_size - section->offset;
}

static void read_features(struct read_window *window, struct perf_data_header *header,
			  const struct perf_file_header *file, struct file_condition *condition)
{
	uint64_t next = file->data.offset + file->data.size;
	uint64_t budget = HEADER_SIZE_LIMIT;

	for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
		struct perf_section section;

		if (!perf_has_feature(file, feature))
			continue;
		bool present = read_place(window, header, next, &section);

		next += sizeof(section);
		if (!present) {
			condition->whole = false;
			continue;
		}
		/*
		 * Reading from a pipe, `perf inject` writes the events over the table of build ids.
		 * Nothing is lost, since its records repeat that table.
		 */
		if (feature == FEATURE_BUILD_ID &&
		    section.offset < file->attrs.offset + file->attrs.size &&
		    file->attrs.offset < section.offset + section.size)
			continue;
		if (relative_skips_feature(header, feature))
			continue;
		uint8_t *data = section.size <= budget ? read_section(window, section) : NULL;

		if (data)
			budget -= section.size;
		if (!data ||
		    !header_add_feature(header, feature, (struct bytes){ data, section.size }))
			condition->damaged_bytes += section.size;
		free(data);
	}
}

int file_header_read(struct read_window *window, struct perf_data_header *header,
		     struct file_condition *condition, struct error *err)
{
	struct perf_file_header file = { 0 };
	struct bytes start = window_peek(window, sizeof(file));

	if (start.size < sizeof(file))
		return fail_header(err);
	memcpy(&file, start.data, sizeof(file));
	if (header->catalog.big_endian)
		file_order_read_header(&file);
	if (file.size < sizeof(file) || file.data.offset < sizeof(file))
		return fail_header(err);
	condition->is_of_folder = perf_has_feature(&file, FEATURE_DIR_FORMAT);
	relative_recognize(header, &file);
	if (read_events(window, header, &file, err))
		return -1;
	read_event_types(window, header, file.event_types);

	window->position = min_u64(file.data.offset, window->file_size);
	condition->whole = file.data.size && file.data.size <= window->file_size - window->position;
	if (condition->whole) {
		window->end = file.data.offset + file.data.size;
		read_features(window, header, &file, condition);
	}
	return 0;
}
