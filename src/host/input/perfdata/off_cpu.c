#include "host/input/perfdata/off_cpu.h"

#include "read/off_cpu_event.h"

#define MOST_FRAMES 32 /* that perf's BPF program keeps */

void off_cpu_threads_free(struct off_cpu_threads *threads)
{
	map_free(&threads->seen);
}

bool off_cpu_is_packed(const struct stream_event *event)
{
	return event_is_off_cpu(event) && (event->attr.sample_type & PERF_SAMPLE_RAW);
}

static uint64_t unpacked_type(uint64_t type)
{
	return (type & ~(uint64_t)PERF_SAMPLE_RAW) | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
}

void off_cpu_mend_attr(struct perf_event_attr *attr)
{
	attr->sample_type = unpacked_type(attr->sample_type);
	attr->exclude_callchain_user = 0;
	attr->sample_stack_user = 0;
	attr->sample_max_stack = MOST_FRAMES;
}

static void see_thread(struct off_cpu_threads *threads, const struct perf_event_header *record)
{
	struct comm_record comm;
	struct task_record task;

	if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm))
		map_slot(&threads->seen, comm.pid, comm.tid)->number = 1;
	else if (record->type == PERF_RECORD_FORK && task_record_parse(record, &task))
		map_slot(&threads->seen, task.pid, task.tid)->number = 1;
}

/* perf puts the process first in a total, and its BPF program puts the thread first in a sleep. */
static void set_thread(const struct off_cpu_threads *threads, struct sample *sample, uint32_t first,
		       uint32_t second)
{
	bool swapped = map_get(&threads->seen, second, first).number &&
		       !map_get(&threads->seen, first, second).number;

	sample->pid = swapped ? second : first;
	sample->tid = swapped ? first : second;
}

const struct perf_event_header *off_cpu_unpack(struct off_cpu_threads *threads,
					       const struct perf_event_header *record,
					       const struct catalog *catalog,
					       struct record_buffer *buffer)
{
	/* A sample that cannot be unpacked loses its body, which the new layout would misread. */
	static const _Alignas(8) struct perf_event_header malformed = { PERF_RECORD_SAMPLE, 0, 8 };
	const struct stream_event *event =
		record->type == PERF_RECORD_SAMPLE ? catalog_event_of(catalog, record) : NULL;
	struct sample sample;

	see_thread(threads, record);
	if (!event || !off_cpu_is_packed(event))
		return record;
	if (!sample_parse(&event->layout, record, &sample))
		return &malformed;

	struct sample_layout layout = event->layout;
	struct cursor in = cursor_in_order(sample.raw.data, sample.raw.size, catalog->big_endian);
	uint64_t chain[4 * MOST_FRAMES] = { 0 };
	uint32_t first = cursor_u32(&in);

	set_thread(threads, &sample, first, cursor_u32(&in));
	sample.period = cursor_u64(&in);

	uint64_t count = cursor_u64(&in);

	sample.callchain = chain;
	sample.callchain_count = min_u64(count, COUNT_OF(chain));
	for (size_t i = 0; i < sample.callchain_count; i++)
		chain[i] = cursor_u64(&in);
	cursor_array(&in, count - sample.callchain_count, sizeof(*chain));
	sample.cgroup = cursor_u64(&in);
	sample.ip = chain[1]; /* after PERF_CONTEXT_USER */
	sample.misc = PERF_RECORD_MISC_USER;
	layout.sample_type = unpacked_type(layout.sample_type);
	record = cursor_overran(&in) ? NULL : sample_build(&layout, &sample, buffer);
	return record ? record : &malformed;
}
