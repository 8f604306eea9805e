#include "format/task_records.h"

#include <sys/mman.h>

#include "base/text.h"

#define MMAP_BUILD_ID_SIZE 20

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct build_id_text build_id_text(const struct build_id *id)
{
	struct build_id_text out;

	text_from_hex_bytes(out.text, id->bytes, id->size);
	return out;
}

static void parse_mapped_file(struct cursor *in, uint16_t misc, struct mmap_record *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mmap->build_id.size =
			(uint8_t)min_size(LITTLE_U32(cursor_u32(in)) & 0xff, MMAP_BUILD_ID_SIZE);
		cursor_copy(in, mmap->build_id.bytes, MMAP_BUILD_ID_SIZE);
	} else {
		mmap->file.major = cursor_u32(in);
		mmap->file.minor = cursor_u32(in);
		mmap->file.inode = cursor_u64(in);
		mmap->file.generation = cursor_u64(in);
	}
	mmap->protection = cursor_u32(in);
	mmap->flags = cursor_u32(in);
}

bool mmap_record_parse(const struct perf_event_header *record, struct mmap_record *mmap)
{
	struct cursor in = record_body(record);

	*mmap = (struct mmap_record){
		.protection =
			PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC),
		.flags = MAP_PRIVATE,
		.kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
	};
	mmap->pid = cursor_u32(&in);
	mmap->tid = cursor_u32(&in);
	mmap->start = cursor_u64(&in);
	mmap->size = cursor_u64(&in);
	mmap->offset = cursor_u64(&in);
	if (record->type == PERF_RECORD_MMAP2)
		parse_mapped_file(&in, record->misc, mmap);
	mmap->path = cursor_string(&in);
	return !cursor_overran(&in);
}

const struct perf_event_header *mmap_record_build(struct record_buffer *buffer,
						  const struct mmap_record *mmap,
						  const struct sample_layout *layout,
						  const struct record_origin *origin)
{
	bool has_build_id = mmap->build_id.size && mmap->build_id.size <= MMAP_BUILD_ID_SIZE;
	unsigned misc = (mmap->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			(mmap->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
			(has_build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	struct builder out = record_begin(buffer, PERF_RECORD_MMAP2, (uint16_t)misc);

	builder_u32(&out, mmap->pid);
	builder_u32(&out, mmap->tid);
	builder_u64(&out, mmap->start);
	builder_u64(&out, mmap->size);
	builder_u64(&out, mmap->offset);
	if (has_build_id) {
		builder_u32(&out, LITTLE_U32(mmap->build_id.size));
		builder_put(&out, mmap->build_id.bytes, mmap->build_id.size);
		builder_zeros(&out, MMAP_BUILD_ID_SIZE - mmap->build_id.size);
	} else {
		builder_u32(&out, mmap->file.major);
		builder_u32(&out, mmap->file.minor);
		builder_u64(&out, mmap->file.inode);
		builder_u64(&out, mmap->file.generation);
	}
	builder_u32(&out, mmap->protection);
	builder_u32(&out, mmap->flags);
	builder_string(&out, mmap->path);
	trailer_build(&out, layout, origin);
	return record_finish(&out);
}

bool comm_record_parse(const struct perf_event_header *record, struct comm_record *comm)
{
	struct cursor in = record_body(record);

	comm->pid = cursor_u32(&in);
	comm->tid = cursor_u32(&in);
	comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	comm->name = cursor_string(&in);
	return !cursor_overran(&in);
}

const struct perf_event_header *comm_record_build(struct record_buffer *buffer,
						  const struct comm_record *comm,
						  const struct sample_layout *layout,
						  const struct record_origin *origin)
{
	struct builder out =
		record_begin(buffer, PERF_RECORD_COMM, comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	builder_u32(&out, comm->pid);
	builder_u32(&out, comm->tid);
	builder_string(&out, comm->name);
	trailer_build(&out, layout, origin);
	return record_finish(&out);
}

bool task_record_parse(const struct perf_event_header *record, struct task_record *task)
{
	struct cursor in = record_body(record);

	task->pid = cursor_u32(&in);
	task->parent_pid = cursor_u32(&in);
	task->tid = cursor_u32(&in);
	task->parent_tid = cursor_u32(&in);
	task->time = cursor_u64(&in);
	task->existing = record->misc & PERF_RECORD_MISC_FORK_EXEC;
	return !cursor_overran(&in);
}

const struct perf_event_header *task_record_build(struct record_buffer *buffer, uint32_t type,
						  const struct task_record *task,
						  const struct sample_layout *layout,
						  const struct record_origin *origin)
{
	struct builder out =
		record_begin(buffer, type, task->existing ? PERF_RECORD_MISC_FORK_EXEC : 0);

	builder_u32(&out, task->pid);
	builder_u32(&out, task->parent_pid);
	builder_u32(&out, task->tid);
	builder_u32(&out, task->parent_tid);
	builder_u64(&out, task->time);
	trailer_build(&out, layout, origin);
	return record_finish(&out);
}
