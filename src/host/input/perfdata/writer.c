/* Writes a stream of records as a perf.data, in the byte order of its dumps and raw data. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "host/input/perfdata/perf_data.h"
#include "host/input/perfdata/sections.h"
#include "host/input/perfdata/sleep_stacks.h"
#include "host/input/perfdata/spool.h"
#include "read/off_cpu_event.h"

/* Past this much, unfinished trace buffers are written in parts. */
#define HELD_AUX_LIMIT (256 * MIB)

/* The pieces of a trace buffer, which perf needs in one. */
struct aux_buffer {
	struct aux_record first;
	VECTOR(uint8_t) data;
};

struct perf_data_writer {
	struct sink sink;
	struct printer *destination;
	struct printer *out; /* `destination`, or the spool if that cannot seek */
	struct printer spool;
	struct stream_summary summary;
	struct map aux_buffers; /* by stream */
	uint64_t held_aux;
	uint64_t unit_descriptions;
	struct sleep_stacks sleeps;
	struct record_buffer buffer;
	struct record_buffer swapped;
};

static void write_record(struct perf_data_writer *writer, const struct perf_event_header *record)
{
	const struct catalog *catalog = &writer->summary.catalog;
	size_t size = record->size;

	if (catalog->big_endian) {
		record = memcpy(&writer->swapped, record, size);
		file_order_swap_body(&writer->swapped.header, catalog, SWAP_FROM_NATIVE);
		record_swap_header(&writer->swapped.header);
	}
	print_bytes(writer->out, record, size);
}

static void write_aux(struct perf_data_writer *writer, struct aux_buffer *aux)
{
	if (!aux->data.count)
		return;
	struct file_builder out = { record_begin(&writer->buffer, PERF_USER_AUXTRACE, 0),
				    writer->summary.catalog.big_endian };

	file_put_u64(&out, align_up(aux->data.count, 8));
	file_put_u64(&out, aux->first.offset + aux->first.position);
	file_put_u64(&out, aux->first.reference);
	file_put_u32(&out, aux->first.stream);
	file_put_u32(&out, aux->first.tid);
	file_put_u32(&out, aux->first.cpu);
	const struct perf_event_header *record = record_finish(&out.bytes);

	*VECTOR_ADD(&writer->summary.aux_records) =
		(struct perf_section){ printer_position(writer->out), record->size };
	write_record(writer, record);
	print_bytes(writer->out, aux->data.items, aux->data.count);
	for (size_t size = aux->data.count; size % 8; size++)
		print_char(writer->out, '\0');
	writer->held_aux -= aux->data.count;
	free(aux->data.items);
	memset(&aux->data, 0, sizeof(aux->data));
}

static void put_aux_piece(struct perf_data_writer *writer, const struct aux_record *piece)
{
	union map_value *slot = map_slot(&writer->aux_buffers, piece->stream, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct aux_buffer);
	struct aux_buffer *aux = slot->pointer;

	if (piece->offset != aux->first.offset ||
	    piece->position != aux->first.position + aux->data.count)
		write_aux(writer, aux);
	if (!aux->data.count)
		aux->first = *piece;
	VECTOR_RESERVE(&aux->data, aux->data.count + piece->data.size);
	memcpy(aux->data.items + aux->data.count, piece->data.data, piece->data.size);
	aux->data.count += piece->data.size;
	writer->held_aux += piece->data.size;
	if (piece->position + piece->data.size >= piece->total_size ||
	    writer->held_aux > HELD_AUX_LIMIT)
		write_aux(writer, aux);
}

static void put_loss(struct perf_data_writer *writer, const struct loss_record *loss)
{
	const struct stream_event *event = writer->summary.catalog.first;

	if (!event)
		return;
	struct record_origin origin = {
		.pid = UINT32_MAX,
		.tid = UINT32_MAX,
		.time = loss->time,
		.id = event->ids.count ? event->ids.items[0] : 0,
		.cpu = loss->cpu == UINT32_MAX ? 0 : loss->cpu,
	};
	struct builder out = record_begin(&writer->buffer, PERF_RECORD_LOST, 0);

	builder_u64(&out, origin.id);
	builder_u64(&out, loss->count);
	trailer_build(&out, &event->layout, &origin);
	write_record(writer, record_finish(&out));
}

/*
 * perf's table has room for one build id for each path, so the first wins. A mapping record that
 * carries its own id keeps it.
 */
static void list_module(struct stream_summary *summary, const char *path,
			const struct build_id *build_id, bool kernel)
{
	if (build_id->size && string_pool_number(&summary->paths, path) == summary->modules.count)
		*VECTOR_ADD(&summary->modules) =
			(struct listed_module){ string_pool_add(&summary->paths, path), *build_id,
						kernel };
}

static void note_mapping(struct stream_summary *summary, const struct perf_event_header *record)
{
	static const char kernel_name[] = "[kernel.kallsyms]";
	struct mmap_record mmap;

	if (!mmap_record_parse(record, &mmap))
		return;
	/* The kernel's mapping has the name of a symbol appended. */
	if (mmap.kernel && strncmp(mmap.path, kernel_name, strlen(kernel_name)) == 0)
		mmap.path = kernel_name;
	list_module(summary, mmap.path, &mmap.build_id, mmap.kernel);
}

static void note_sample(struct stream_summary *summary, const struct perf_event_header *record)
{
	uint64_t time = catalog_origin(&summary->catalog, record).time;

	if (time_marks_total(time))
		return;
	if (!summary->last_sample_time || time < summary->first_sample_time)
		summary->first_sample_time = time;
	summary->last_sample_time = max_u64(summary->last_sample_time, time);
}

static int writer_put(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	struct perf_data_writer *writer = CONTAINER_OF(sink, struct perf_data_writer, sink);
	struct stream_summary *summary = &writer->summary;
	struct module_record module;
	struct loss_record loss;
	struct aux_record aux;

	catalog_see(&summary->catalog, record);
	record = sleep_stacks_complete(&writer->sleeps, record, &summary->catalog, &writer->buffer);
	if (record->type == PERF_RECORD_SAMPLE)
		note_sample(summary, record);
	else if (record->type == PERF_RECORD_MMAP2)
		note_mapping(summary, record);
	else if (record->type == RECORD_MODULE && module_record_parse(record, &module))
		list_module(summary, module.path, &module.build_id, module.kernel);
	else if (record->type == RECORD_LOSS && loss_record_parse(record, &loss))
		put_loss(writer, &loss);
	else if (record->type == RECORD_AUX_DATA && aux_record_parse(record, &aux) && aux.data.size)
		put_aux_piece(writer, &aux);
	/*
	 * A kept event repeats the description of its trace unit, at which perf would start its
	 * decoder again.
	 */
	if (record->type == RECORD_AUXTRACE_INFO && writer->unit_descriptions++)
		return 0;
	if (record->type < PERF_USER_LIMIT)
		write_record(writer, record);

	if (!writer->out->error_number)
		return 0;
	return writer->out == &writer->spool ? spool_fail(err, writer->spool.error_number)
					     : printer_finish(writer->out, err);
}

static int copy_spool(struct perf_data_writer *writer, const struct perf_file_header *header,
		      struct error *err)
{
	uint64_t offset = sizeof(*header);

	if (writer->spool.error_number)
		return spool_fail(err, writer->spool.error_number);
	print_bytes(writer->destination, header, sizeof(*header));
	while (offset < writer->spool.flushed && !writer->destination->error_number) {
		ssize_t got = file_read_at(writer->spool.fd, writer->buffer.bytes,
					   sizeof(writer->buffer.bytes), offset);

		if (got <= 0)
			return spool_fail(err, got ? errno : EIO);
		print_bytes(writer->destination, writer->buffer.bytes, (size_t)got);
		offset += (uint64_t)got;
	}
	return 0;
}

static int complete(struct perf_data_writer *writer, struct error *err)
{
	struct perf_file_header header = { .size = sizeof(header), .data.offset = sizeof(header) };
	bool big_endian = writer->summary.catalog.big_endian;

	if (!writer->summary.catalog.first)
		return fail(err, "the recording has no events, and a perf.data needs one");
	for (size_t i = 0; i < writer->aux_buffers.capacity; i++) {
		if (writer->aux_buffers.entries[i].value.pointer)
			write_aux(writer, writer->aux_buffers.entries[i].value.pointer);
	}
	/* A file without data would pass for an unfinished one. */
	if (printer_position(writer->out) == sizeof(header))
		write_record(writer, &(struct perf_event_header){ RECORD_ROUND, 0, 8 });

	memcpy(header.magic, big_endian ? PERF_MAGIC_BIG_ENDIAN : PERF_MAGIC, PERF_MAGIC_SIZE);
	header.data.size = printer_position(writer->out) - header.data.offset;
	sections_write(writer->out, &writer->summary, &header);
	/* The machine's own perf takes the longs to be of its size. */
	if (big_endian)
		file_order_swap_header(&header, tracing_long_size(&writer->summary.catalog));
	printer_flush(writer->out);
	if (writer->out == &writer->spool)
		return copy_spool(writer, &header, err);
	if (pwrite(writer->out->fd, &header, sizeof(header), 0) != sizeof(header))
		return fail_errno(err, errno, "cannot write the header of the perf.data");
	return 0;
}

static void free_aux_buffer(void *aux)
{
	free(((struct aux_buffer *)aux)->data.items);
	free(aux);
}

static int writer_finish(struct sink *sink, struct error *err)
{
	struct perf_data_writer *writer = CONTAINER_OF(sink, struct perf_data_writer, sink);
	int status = complete(writer, err);

	if (writer->out == &writer->spool)
		close(writer->spool.fd);
	map_free_values(&writer->aux_buffers, free_aux_buffer);
	sleep_stacks_free(&writer->sleeps);
	catalog_free(&writer->summary.catalog);
	string_pool_free(&writer->summary.paths);
	free(writer->summary.modules.items);
	free(writer->summary.aux_records.items);
	free(writer);
	return status;
}

static bool can_patch_header(const struct printer *out)
{
	struct stat status;

	return fstat(out->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       !(fcntl(out->fd, F_GETFL) & O_APPEND) && lseek(out->fd, 0, SEEK_CUR) == 0 &&
	       !printer_position(out);
}

struct sink *perf_data_sink_open(struct printer *out, struct error *err)
{
	const struct perf_file_header placeholder = { 0 };
	struct perf_data_writer *writer = HEAP_NEW(struct perf_data_writer);

	writer->sink = (struct sink){ .put = writer_put, .finish = writer_finish };
	writer->destination = writer->out = out;
	if (!can_patch_header(out)) {
		int fd = spool_open(err);

		if (fd < 0) {
			free(writer);
			return NULL;
		}
		printer_start(&writer->spool, fd);
		writer->out = &writer->spool;
	}
	print_bytes(writer->out, &placeholder, sizeof(placeholder));
	return &writer->sink;
}
