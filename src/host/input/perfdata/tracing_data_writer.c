/* Makes perf's copy of tracefs from a stream's blobs. */
#include "base/text.h"
#include "host/input/perfdata/sections.h"

static void put_file(struct builder *out, const struct catalog *catalog, const char *name,
		     size_t length_size, const char *fallback)
{
	const struct stream_blob *blob = catalog_blob(catalog, BLOB_TRACE_HEADER, 0, name);
	bool known = blob && blob->data.count;
	uint64_t size = known ? blob->data.count : strlen(fallback);

	builder_put(out, &size, length_size);
	builder_put(out, known ? (const void *)blob->data.items : fallback, size);
}

/* perf refuses an empty header_page or header_event, though it uses only the word size in them. */
static void put_ring_headers(struct builder *out, const struct catalog *catalog, unsigned word_size)
{
	char page[256];

	text_format(page, sizeof(page),
		    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		    "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
		    "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
		    word_size, 8 + word_size, 4096 - 8 - word_size);
	builder_string(out, "header_page");
	put_file(out, catalog, "header_page", sizeof(uint64_t), page);
	builder_string(out, "header_event");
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
static uint32_t put_formats(struct builder *out, const struct catalog *catalog, bool of_ftrace)
{
	uint32_t count = 0;

	for (size_t i = 0; i < catalog->blobs.count; i++)
		count += is_format(catalog->blobs.items[i], of_ftrace);
	builder_u32(out, count);
	for (size_t i = 0; i < catalog->blobs.count; i++) {
		const struct stream_blob *blob = catalog->blobs.items[i];

		if (!is_format(blob, of_ftrace))
			continue;
		if (!of_ftrace) {
			builder_string(out, blob->name);
			builder_u32(out, 1);
		}
		builder_u64(out, blob->data.count);
		builder_put(out, blob->data.items, blob->data.count);
	}
	return count;
}

bool tracing_data_build(struct builder *out, const struct catalog *catalog)
{
	const char *page_size = catalog_property(catalog, PROPERTY_PAGE_SIZE);
	uint8_t word_size = catalog->arch ? catalog->arch->word_size : 8;
	uint32_t count;

	builder_put(out, TRACING_MAGIC, strlen(TRACING_MAGIC));
	builder_string(out, "0.6");
	builder_u8(out, 0); /* little-endian */
	builder_u8(out, word_size);
	builder_u32(out, page_size ? (uint32_t)strtoul(page_size, NULL, 10) : 4096);
	put_ring_headers(out, catalog, word_size);
	count = put_formats(out, catalog, true);
	count += put_formats(out, catalog, false);
	put_file(out, catalog, "kallsyms", sizeof(uint32_t), "");
	put_file(out, catalog, "printk_formats", sizeof(uint32_t), "");
	put_file(out, catalog, "saved_cmdlines", sizeof(uint64_t), "");
	return count;
}
