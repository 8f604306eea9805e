#include "host/resolve/stages/trace/common/trace.h"

const struct thread *trace_thread(struct trace *trace, struct trace_stream *stream, uint64_t time)
{
	const struct thread *thread = occupancy_at(&stream->occupancy, time);

	if (!thread)
		thread = stage_find_thread(trace->host, stream->tid);
	return thread ? thread : stage_thread(trace->host, stream->tid, stream->tid);
}

int trace_error(struct trace *trace, uint64_t time, uint32_t cpu, const struct thread *thread,
		const char *reason, struct error *err)
{
	const struct resolved resolved = { .type = RESOLVED_TRACE_ERROR,
					   .time = time,
					   .cpu = cpu,
					   .thread = thread,
					   .text = reason };

	trace->errors++;
	return stage_emit(trace->host, &resolved, err);
}

void dump_line(struct printer *out, const char *label, uint64_t offset, const char *name)
{
	print_text(out, label);
	print_char(out, ' ');
	print_hex(out, offset, 8, '0');
	print_text(out, ": ");
	print_text(out, name);
}
