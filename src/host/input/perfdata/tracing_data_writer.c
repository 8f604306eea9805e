/* Makes perf's copy of tracefs from a stream's blobs. */
#include "base/text.h"
#include "host/input/perfdata/perf_data.h"
#include "host/input/perfdata/sections.h"

/* The header of a ring's page has a long, whose size its description gives. */
uint8_t tracing_long_size(const struct catalog *catalog)
{
	const struct stream_blob *page = catalog_blob(catalog, BLOB_TRACE_HEADER, 0, "header_page");
	const char *field = page ? strstr((const char *)page->data.items, " commit;") : NULL;
	const char *size = field ? strstr(field, "size:") : NULL;

	if (size)
		return text_after(size, "size:4;") ? 4 : 8;
	return catalog->arch ? catalog->arch->word_size : 8;
}

static void put_file(struct file_builder *out, const struct catalog *catalog, const char *name,
		     size_t length_size, const char *fallback)
{
	const struct stream_blob *blob = catalog_blob(catalog, BLOB_TRACE_HEADER, 0, name);
	bool known = blob && blob->data.count;
	uint64_t size = known ? blob->data.count : strlen(fallback);

	file_put_number(out, length_size, size);
	builder_put(&out->bytes, known ? (const void *)blob->data.items : fallback, size);
}

/* perf refuses an empty header_page or header_event, though it uses only the word size in them. */
static void put_ring_headers(struct file_builder *out, const struct catalog *catalog,
			     unsigned word_size)
{
	char page[256];

	text_format(page, sizeof(page),
		    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		    "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		    "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		    word_size, 8 + word_size, 4096 - 8 - word_size);
	builder_string(&out->bytes, "header_page");
	put_file(out, catalog, "header_page", sizeof(uint64_t), page);
	builder_string(&out->bytes, "header_event");
	put_file(out, catalog, "header_event", sizeof(uint64_t), "\n");
}

static bool is_format(const struct stream_blob *blob, bool of_ftrace)
{
	return blob->kind == BLOB_TRACE_FORMAT && blob->complete && blob->data.count &&
	       text_equal(blob->name, "ftrace") == of_ftrace;
}

/*
 * Returns the number of formats. A system may be listed any number of times, so each format is put
 * under an entry of its own.
 */
static uint32_t put_formats(struct file_builder *out, const struct catalog *catalog, bool of_ftrace)
{
	uint32_t count = 0;

	for (size_t i = 0; i < catalog->blobs.count; i++)
		count += is_format(catalog->blobs.items[i], of_ftrace);
	file_put_u32(out, count);
	for (size_t i = 0; i < catalog->blobs.count; i++) {
		const struct stream_blob *blob = catalog->blobs.items[i];

		if (!is_format(blob, of_ftrace))
			continue;
		if (!of_ftrace) {
			builder_string(&out->bytes, blob->name);
			file_put_u32(out, 1);
		}
		file_put_u64(out, blob->data.count);
		builder_put(&out->bytes, blob->data.items, blob->data.count);
	}
	return count;
}

bool tracing_data_build(struct file_builder *out, const struct catalog *catalog)
{
	const char *page_size = catalog_property(catalog, PROPERTY_PAGE_SIZE);
	uint8_t word_size = tracing_long_size(catalog);
	uint32_t count;

	builder_put(&out->bytes, TRACING_MAGIC, strlen(TRACING_MAGIC));
	builder_string(&out->bytes, "0.6");
	builder_u8(&out->bytes, out->big_endian);
	builder_u8(&out->bytes, word_size);
	file_put_u32(out, page_size ? (uint32_t)strtoul(page_size, NULL, 10) : 4096);
	put_ring_headers(out, catalog, word_size);
	count = put_formats(out, catalog, true);
	count += put_formats(out, catalog, false);
	put_file(out, catalog, "kallsyms", sizeof(uint32_t), "");
	put_file(out, catalog, "printk_formats", sizeof(uint32_t), "");
	put_file(out, catalog, "saved_cmdlines", sizeof(uint64_t), "");
	return count;
}
