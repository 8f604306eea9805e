#include "format/record.h"

extern inline struct cursor record_body(const struct perf_event_header *record);

struct builder record_begin(struct record_buffer *buffer, uint32_t type, uint16_t misc)
{
	struct builder out = builder_over(buffer->bytes, RECORD_MAX_SIZE);

	buffer->header = (struct perf_event_header){ .type = type, .misc = misc };
	out.size = sizeof(buffer->header);
	return out;
}

const struct perf_event_header *record_finish(struct builder *out)
{
	struct perf_event_header *record = (void *)out->data;

	builder_align(out, 8);
	record->size = (uint16_t)out->size;
	return builder_overflowed(out) ? NULL : record;
}

const struct perf_event_header *record_take(struct cursor *in)
{
	const struct perf_event_header *record = (const void *)in->next;

	if (!in->left)
		return NULL;
	if (in->left < sizeof(*record) || record->size < sizeof(*record)) {
		cursor_spoil(in);
		return NULL;
	}
	return cursor_take(in, align_up(record->size, 8));
}

bool records_are_whole(struct bytes records)
{
	struct cursor in = cursor_over(records.data, records.size);

	while (record_take(&in))
		continue;
	return !cursor_overran(&in);
}

bool record_is_metadata(uint32_t type)
{
	switch (type) {
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_READ:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
	case PERF_RECORD_AUX:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case RECORD_ROUND:
	case RECORD_AUX_DATA:
	case RECORD_OUTER_STACK:
		return false;
	default:
		return true;
	}
}
