#include "host/resolve/stages/trace/common/unit.h"

static void see_info(struct trace_unit *unit, struct cursor *in)
{
	const uint64_t *words = unit->words;

	unit->kind = (uint32_t)cursor_u64(in);
	for (size_t i = 0; i < COUNT_OF(unit->words); i++)
		unit->words[i] = cursor_u64(in);
	if (unit->kind != AUX_INTEL_PT)
		return;
	unit->snapshots = words[PT_INFO_SNAPSHOTS];
	unit->time = (struct time_conversion){ .shift = words[PT_INFO_TIME_SHIFT],
					       .multiplier = words[PT_INFO_TIME_MULTIPLIER],
					       .zero = words[PT_INFO_TIME_ZERO],
					       .valid = words[PT_INFO_HAS_TIME] != 0 };
}

void trace_unit_see(struct trace_unit *unit, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);

	if (record->type == RECORD_AUXTRACE_INFO && !unit->kind)
		see_info(unit, &in);
	if (record->type == PERF_RECORD_AUX && cursor_take(&in, 2 * sizeof(uint64_t)))
		unit->snapshots |= cursor_u64(&in) & PERF_AUX_FLAG_OVERWRITE;
	if (record->type == RECORD_TIME_CONV && !unit->time.valid)
		time_conversion_read(&unit->time, record);
}

const struct stream_event *trace_unit_event(const struct trace_unit *unit,
					    const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];

		if (event && event->attr.type == unit->words[PT_INFO_PMU_TYPE])
			return event;
	}
	return NULL;
}

const char *trace_unit_processor(const struct catalog *catalog)
{
	const struct stream_blob *blob =
		catalog_blob(catalog, BLOB_PERF_FEATURE, PERF_FEATURE_CPU_ID, NULL);
	struct cursor in = cursor_over(blob ? blob->data.items : NULL, blob ? blob->data.count : 0);

	cursor_u32(&in);
	return cursor_string(&in);
}
