#include "host/output/perf/data_mappings.h"

#include <elf.h>
#include <sys/mman.h>

#include "host/module/module_set.h"
#include "read/catalog.h"

#define PAGE (4 * KIB) /* the smallest; the rest of a larger one holds nothing that is read */

struct data_mappings {
	struct sink sink;
	struct sink *next;
	struct catalog catalog;
	struct search_paths paths;
	struct module_set *modules;
	struct record_buffer buffer;
};

static bool are_needed(const struct catalog *catalog, const struct stream_event *tracking)
{
	for (size_t i = 0; tracking && !tracking->attr.mmap_data && i < catalog->events.count;
	     i++) {
		const struct stream_event *event = catalog->events.items[i];

		if (event && (event->attr.sample_type & PERF_SAMPLE_STACK_USER))
			return true;
	}
	return false;
}

/* Puts the segments that lie below the code, or those above it. */
static int put_segments(struct data_mappings *adder, const struct perf_event_header *record,
			const struct mmap_record *code, bool below, struct error *err)
{
	const struct module_identity identity = { .kind = MODULE_FILE,
						  .path = code->path,
						  .build_id = code->build_id,
						  .arch = adder->catalog.arch };
	struct mapping mapping = { .start = code->start,
				   .end = code->start + code->size,
				   .offset = code->offset,
				   .module = module_set_get(adder->modules, &identity) };
	const struct sample_layout *layout = &catalog_event_of(&adder->catalog, record)->layout;
	const struct record_origin origin = catalog_origin(&adder->catalog, record);
	struct elf_image *image = module_image(mapping.module);
	const struct elf_segment *segment;
	uint64_t linked;

	if (!image || !mapping_link_address(&mapping, code->start, &linked))
		return 0;
	for (size_t i = 0; (segment = elf_image_segment_at(image, i)); i++) {
		uint64_t start = segment->address + mapping.bias;
		uint64_t end = align_up(start + segment->file_size, PAGE);
		struct mmap_record data = *code;

		data.start = max_u64(start & ~(PAGE - 1), below ? 0 : mapping.end);
		end = min_u64(end, below ? mapping.start : UINT64_MAX);
		if (segment->type != PT_LOAD || (segment->flags & PF_X) || data.start >= end)
			continue;
		data.size = end - data.start;
		data.offset = segment->offset + (data.start - start);
		data.protection = PROT_READ | (segment->flags & PF_W ? PROT_WRITE : 0);
		if (sink_put(adder->next, mmap_record_build(&adder->buffer, &data, layout, &origin),
			     err))
			return -1;
	}
	return 0;
}

static int put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct data_mappings *adder = CONTAINER_OF(sink, struct data_mappings, sink);
	struct mmap_record code;

	if (record->type != RECORD_BLOB)
		catalog_see(&adder->catalog, record);
	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_parse(record, &code) || code.kernel ||
	    !(code.protection & PROT_EXEC) || code.path[0] != '/' || code.path[1] == '/' ||
	    !are_needed(&adder->catalog, catalog_event_of(&adder->catalog, record)))
		return sink_put(adder->next, record, err);
	if (put_segments(adder, record, &code, true, err) || sink_put(adder->next, record, err))
		return -1;
	return put_segments(adder, record, &code, false, err);
}

static int finish(struct sink *sink, struct error *err)
{
	struct data_mappings *adder = CONTAINER_OF(sink, struct data_mappings, sink);
	int status = adder->next->finish(adder->next, err);

	module_set_destroy(adder->modules);
	catalog_free(&adder->catalog);
	free(adder);
	return status;
}

struct sink *data_mappings_create(struct sink *next, const struct resolver_options *options)
{
	if (!next)
		return NULL;

	struct data_mappings *adder = HEAP_NEW(struct data_mappings);

	adder->sink = (struct sink){ put, finish };
	adder->next = next;
	adder->paths = (struct search_paths){ &options->sysroots, &options->debug_folders, NULL };
	adder->modules = module_set_create(&adder->paths, NULL);
	return &adder->sink;
}
