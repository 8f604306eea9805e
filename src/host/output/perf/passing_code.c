#include "host/output/perf/passing_code.h"

#include "base/text.h"
#include "format/kernel_code.h"
#include "host/resolve/mappings/mappings.h"

#define KSYMBOL_TYPE_OUT_OF_LINE 2

struct kernel_change {
	uint64_t time;
	uint64_t groups;
};

struct passing_code {
	struct sink sink;
	struct sink *next;
	struct catalog catalog;
	struct string_pool paths;
	const struct stream_event *tracking; /* the event that the kernel's mappings came with */
	struct mmap_record kernel;
	VECTOR(struct mmap_record) modules; /* that perf still has mapped */
	VECTOR(struct kernel_change) changes;
	size_t changes_told;
	struct record_buffer buffer;
};

static struct record_origin origin_at(const struct passing_code *code, uint64_t time)
{
	const struct stream_event *event = code->tracking;

	return (struct record_origin){ .time = time,
				       .id = event->ids.count ? event->ids.items[0] : 0 };
}

/* At a ksymbol record that unregisters its address, perf drops a module's mapping. */
static int unmap(struct passing_code *code, const struct mmap_record *module, uint64_t time,
		 struct error *err)
{
	const struct record_origin origin = origin_at(code, time);
	struct builder out = record_begin(&code->buffer, RECORD_KSYMBOL, 0);

	builder_u64(&out, module->start);
	builder_u32(&out, (uint32_t)module->size);
	builder_u32(&out, KSYMBOL_UNREGISTER << 16 | KSYMBOL_TYPE_OUT_OF_LINE);
	builder_u64(&out, 0); /* no name */
	trailer_build(&out, &code->tracking->layout, &origin);
	return sink_put(code->next, record_finish(&out), err);
}

/* A change may come far ahead of its time in the stream, where perf would apply it too early. */
static int tell_changes(struct passing_code *code, uint64_t time, struct error *err)
{
	for (; code->changes_told < code->changes.count; code->changes_told++) {
		const struct kernel_change *change = &code->changes.items[code->changes_told];
		size_t kept = 0;

		if (change->time > time)
			break;
		for (size_t i = 0; i < code->modules.count; i++) {
			const struct mmap_record *module = &code->modules.items[i];

			if (!(change->groups & bit(kernel_module_group(module->path + 1))))
				code->modules.items[kept++] = *module;
			else if (unmap(code, module, change->time, err))
				return -1;
		}
		code->modules.count = kept;
	}
	return 0;
}

/* The kernel's mapping may reach too far, and perf misplaces a symbol that is registered in it. */
static int end_kernel_before(struct passing_code *code, const struct perf_event_header *ksymbol,
			     struct error *err)
{
	struct cursor in = record_body(ksymbol);
	uint64_t size = cursor_u64(&in) - code->kernel.start;

	if (size >= code->kernel.size || !code->kernel.start)
		return 0;

	const struct record_origin origin =
		origin_at(code, catalog_origin(&code->catalog, ksymbol).time);

	code->kernel.size = size;
	return sink_put(
		code->next,
		mmap_record_build(&code->buffer, &code->kernel, &code->tracking->layout, &origin),
		err);
}

static void see_mapping(struct passing_code *code, const struct perf_event_header *record)
{
	const struct stream_event *event = catalog_event_of(&code->catalog, record);
	struct mmap_record mapping;

	if (!event || !mmap_record_parse(record, &mapping) || !mapping.kernel ||
	    mapping.path[0] != '[')
		return;
	code->tracking = event;
	mapping.path = string_pool_add(&code->paths, mapping.path);
	if (text_after(mapping.path, KERNEL_PATH))
		code->kernel = mapping;
	else
		*VECTOR_ADD(&code->modules) = mapping;
}

static int put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct passing_code *code = CONTAINER_OF(sink, struct passing_code, sink);
	struct name_record name;

	if (record->type == RECORD_EVENT || record->type == RECORD_EVENT_IDS)
		catalog_see(&code->catalog, record);
	else if (record->type == PERF_RECORD_MMAP2)
		see_mapping(code, record);
	else if (record->type == RECORD_NAME && name_record_parse(record, &name) &&
		 name.kind == NAME_KERNEL_CHANGE && name.key != bit(KERNEL_GROUP_OTHER))
		*VECTOR_ADD(&code->changes) = (struct kernel_change){ name.time, name.key };
	if (record->type == RECORD_KSYMBOL && end_kernel_before(code, record, err))
		return -1;
	if (record->type == PERF_RECORD_SAMPLE && code->changes_told < code->changes.count &&
	    tell_changes(code, catalog_origin(&code->catalog, record).time, err))
		return -1;
	return sink_put(code->next, record, err);
}

static int finish(struct sink *sink, struct error *err)
{
	struct passing_code *code = CONTAINER_OF(sink, struct passing_code, sink);
	int status = code->next->finish(code->next, err);

	catalog_free(&code->catalog);
	string_pool_free(&code->paths);
	free(code->modules.items);
	free(code->changes.items);
	free(code);
	return status;
}

struct sink *passing_code_create(struct sink *next)
{
	if (!next)
		return NULL;

	struct passing_code *code = HEAP_NEW(struct passing_code);

	code->sink = (struct sink){ put, finish };
	code->next = next;
	return &code->sink;
}
