/* Reads perf's copy of tracefs: the formats of tracepoints and the files that they depend on. */
#include <stdio.h>

#include "base/text.h"
#include "host/input/perfdata/header.h"
#include "host/input/perfdata/layout.h"

static void read_format(struct perf_data_header *header, const char *system, struct bytes format)
{
	char start[512];
	char name[200];
	char full_name[2 * EVENT_NAME_SIZE];
	unsigned id;

	if (!format.size)
		return;
	text_format(start, sizeof(start), "%.*s", (int)min_u64(format.size, sizeof(start)),
		    format.data);
	if (sscanf(start, "name: %199s ID: %9u", name, &id) != 2)
		return;
	text_format(full_name, sizeof(full_name), "%s:%s", system, name);
	header_set_name(header, NAME_OF_TRACEPOINT, id,
			(struct bytes){ (const uint8_t *)full_name, strlen(full_name) });
	header_put_blob(header, BLOB_TRACE_FORMAT, id, system, format);
}

static void read_system(struct perf_data_header *header, struct cursor *in, const char *system)
{
	if (strlen(system) >= EVENT_NAME_SIZE)
		cursor_spoil(in);
	for (uint32_t left = cursor_u32(in); left && !cursor_overran(in); left--)
		read_format(header, system, cursor_bytes(in, cursor_u64(in)));
}

static void read_file(struct perf_data_header *header, struct cursor *in, const char *name,
		      uint64_t size)
{
	struct bytes text = cursor_bytes(in, size);

	if (text.size)
		header_put_blob(header, BLOB_TRACE_HEADER, 0, name, text);
}

bool header_add_tracing_data(struct perf_data_header *header, struct bytes data)
{
	struct cursor in = cursor_over(data.data, data.size);
	const void *magic = cursor_take(&in, strlen(TRACING_MAGIC));

	if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return false;
	bool has_task_names = !text_equal(cursor_string(&in), "0.5");
	char page_size[16];

	in.big_endian = cursor_u8(&in);
	cursor_u8(&in); /* the size of perf's own longs */
	text_format(page_size, sizeof(page_size), "%u", cursor_u32(&in));
	header_put_property(header, PROPERTY_PAGE_SIZE, page_size);

	cursor_string(&in);
	read_file(header, &in, "header_page", cursor_u64(&in));
	cursor_string(&in);
	read_file(header, &in, "header_event", cursor_u64(&in));
	read_system(header, &in, "ftrace");
	for (uint32_t left = cursor_u32(&in); left && !cursor_overran(&in); left--)
		read_system(header, &in, cursor_string(&in));
	read_file(header, &in, "kallsyms", cursor_u32(&in));
	read_file(header, &in, "printk_formats", cursor_u32(&in));
	if (has_task_names)
		read_file(header, &in, "saved_cmdlines", cursor_u64(&in));
	return !cursor_overran(&in);
}
