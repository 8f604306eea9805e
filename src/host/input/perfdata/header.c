#include "host/input/perfdata/header.h"

#include "base/text.h"
#include "host/input/perfdata/file_order.h"
#include "host/input/perfdata/off_cpu.h"
#include "host/input/perfdata/relative.h"
#include "read/counter_readings.h"

static int enqueue(struct sink *sink, const struct perf_event_header *record, struct error *err)
{
	(void)err;
	header_put(CONTAINER_OF(sink, struct perf_data_header, sink), record);
	return 0;
}

void header_init(struct perf_data_header *header)
{
	memset(header, 0, sizeof(*header));
	header->sink.put = enqueue;
}

void header_free(struct perf_data_header *header)
{
	for (size_t i = 0; i < header->events.count; i++) {
		free((void *)header->events.items[i].raw_attr.data);
		free(header->events.items[i].ids.items);
	}
	free(header->events.items);
	free(header->queue.items);
	map_free_values(&header->names, free);
	map_free(&header->leaders);
	catalog_free(&header->catalog);
	relative_destroy(header->relative);
}

const struct perf_event_header *header_next(struct perf_data_header *header)
{
	if (header->queue_next == header->queue.count) {
		header->queue_next = header->queue.count = 0;
		return NULL;
	}
	const struct perf_event_header *record = (void *)&header->queue.items[header->queue_next];

	header->queue_next += record->size / sizeof(uint64_t);
	return record;
}

void header_put(struct perf_data_header *header, const struct perf_event_header *record)
{
	if (!record)
		return;
	size_t count = header->queue.count + record->size / sizeof(uint64_t);

	VECTOR_RESERVE(&header->queue, count);
	memcpy(header->queue.items + header->queue.count, record, record->size);
	header->queue.count = count;
}

void header_put_blob(struct perf_data_header *header, uint32_t kind, uint64_t key, const char *name,
		     struct bytes data)
{
	struct error ignored; /* the queue cannot fail, and callers keep names short */

	sink_put_blob(&header->sink, &header->buffer, kind, key, name, data, &ignored);
}

void header_put_property(struct perf_data_header *header, const char *key, const char *value)
{
	header->has_recorder |= text_equal(key, PROPERTY_RECORDER);
	header_put(header,
		   property_record_build(&header->buffer, &(struct property_record){ key, value }));
}

void header_set_name(struct perf_data_header *header, enum name_source source, uint64_t key,
		     struct bytes name)
{
	size_t length = name.size ? strnlen((const char *)name.data, name.size) : 0;

	if (!length)
		return;
	length = min_u64(length, 4096);
	union map_value *slot = map_slot(&header->names, source, key);

	free(slot->pointer);
	slot->pointer = memcpy(heap_zeroed(length + 1, 1), name.data, length);
}

static const char *known_name(const struct perf_data_header *header, enum name_source source,
			      uint64_t key)
{
	return map_get(&header->names, source, key).pointer;
}

int header_add_event(struct perf_data_header *header, struct bytes attr, struct error *err)
{
	if (header->events.count == MAX_EVENTS)
		return fail(err, "it has more than %d events\nrecord fewer at a time", MAX_EVENTS);
	if (attr.size < PERF_ATTR_SIZE_VER0 || attr.size > HEADER_ATTR_LIMIT)
		return fail(err, "its header is damaged: an event's attributes have %zu bytes",
			    attr.size);
	struct header_event *event = VECTOR_ADD(&header->events);
	void *copy = heap_copy(attr.data, attr.size);

	if (header->catalog.big_endian)
		attr_swap(copy, attr.size, SWAP_TO_NATIVE);
	attr.data = copy;
	*event = (struct header_event){ .raw_attr = attr };
	memcpy(&event->attr, attr.data, min_u64(attr.size, sizeof(event->attr)));
	relative_see_attr(header, event);
	unread_see_attr(&header->unread, &event->attr, attr);
	if (!header->machine.registers)
		header->machine.registers = event->attr.sample_regs_user;
	header->changed = true;
	return 0;
}

int header_add_ids(struct perf_data_header *header, uint64_t index, struct bytes ids,
		   struct error *err)
{
	size_t count = ids.size / sizeof(uint64_t);

	if (index >= header->events.count || !count)
		return 0;
	header->id_count += count;
	if (header->id_count > HEADER_ID_LIMIT)
		return fail(err, "its events have more than %u ids", (unsigned)HEADER_ID_LIMIT);
	struct header_event *event = &header->events.items[index];

	for (struct cursor in = header_cursor(header, ids.data, ids.size); count--;)
		*VECTOR_ADD(&event->ids) = cursor_u64(&in);
	header->changed = true;
	return 0;
}

void header_rename_event(struct perf_data_header *header, uint64_t id, struct bytes name)
{
	for (size_t index = 0; index < header->events.count; index++) {
		struct header_event *event = &header->events.items[index];

		for (size_t i = 0; i < event->ids.count; i++) {
			if (event->ids.items[i] != id)
				continue;
			header_set_name(header, NAME_OF_INDEX, index, name);
			return;
		}
	}
}

static const char *name_of(const struct perf_data_header *header, size_t index,
			   char made[EVENT_NAME_SIZE])
{
	const struct perf_event_attr *attr = &header->events.items[index].attr;
	const char *name = known_name(header, NAME_OF_INDEX, index);

	if (name)
		return name;
	if (event_name_from_attr(attr, made))
		return made;
	name = attr->type == PERF_TYPE_TRACEPOINT
		       ? known_name(header, NAME_OF_TRACEPOINT, attr->config)
		       : known_name(header, NAME_OF_TYPE, attr->type);
	return name ? name : made;
}

static bool is_trace_unit(const char *name)
{
	static const char *const units[] = { "intel_pt", "intel_bts", "cs_etm",
					     "cs-etm",	 "arm_spe",   "hisi_ptt" };

	for (size_t i = 0; name && i < COUNT_OF(units); i++) {
		if (text_after(name, units[i]))
			return true;
	}
	return false;
}

static uint32_t roles_of(const struct perf_data_header *header, const struct perf_event_attr *attr,
			 const char *name)
{
	uint32_t tracking = attr->mmap || attr->comm || attr->task ? ROLE_TRACKING : 0;

	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
		return ROLE_TRACKING;
	if (attr->type >= PERF_TYPE_MAX &&
	    (attr->aux_watermark || is_trace_unit(name) ||
	     is_trace_unit(known_name(header, NAME_OF_PMU, attr->type))))
		return ROLE_AUX | tracking;
	return ROLE_SAMPLED | tracking;
}

/* Makes a copy of an event's attributes describe its samples as the reader passes them on. */
static void mend_attr(struct perf_data_header *header, const struct stream_event *event,
		      struct perf_event_attr *attr)
{
	uint64_t flags = attr_flags(attr) & ~(ATTR_DEFER_CALLCHAIN | ATTR_DEFER_OUTPUT);

	/* catalog_shares_ids() goes by this. */
	if (layout_has_readings(&event->layout) && !header->has_recorder)
		header_put_property(header, PROPERTY_RECORDER, "perf");
	header->defers_chains |= flags != attr_flags(attr);
	memcpy((char *)attr + ATTR_FLAGS_OFFSET, &flags, sizeof(flags));
	if (off_cpu_is_packed(event)) {
		header->has_packed_off_cpu = true;
		off_cpu_mend_attr(attr);
	}
}

static void announce_event(struct perf_data_header *header, uint32_t index)
{
	struct header_event *event = &header->events.items[index];
	uint64_t leader = map_get(&header->leaders, index, 0).number;
	char made[EVENT_NAME_SIZE];
	struct event_record record = {
		.index = index,
		.leader = leader ? (uint32_t)leader - 1 : index,
		.attr = event->raw_attr,
		.name = name_of(header, index, made),
	};
	struct perf_event_attr *attr = heap_zeroed(1, max_size(record.attr.size, sizeof(*attr)));

	record.roles = roles_of(header, &event->attr, record.name);
	header->unread.has_trace |= record.roles & ROLE_AUX;
	catalog_see(&header->catalog, event_record_build(&header->buffer, &record));
	record.attr.data = memcpy(attr, record.attr.data, record.attr.size);
	mend_attr(header, header->catalog.events.items[index], attr);
	relative_mend_event(header, &record, attr);
	header_put(header, event_record_build(&header->buffer, &record));
	free(attr);
	event->announced = true;
}

void header_announce(struct perf_data_header *header)
{
	header_announce_machine(header);
	for (uint32_t index = 0; index < header->events.count; index++) {
		struct header_event *event = &header->events.items[index];

		if (!event->announced)
			announce_event(header, index);
		while (event->announced_ids < event->ids.count) {
			struct event_ids_record ids = {
				.index = index,
				.count = (uint32_t)min_u64(event->ids.count - event->announced_ids,
							   EVENT_IDS_PER_RECORD),
				.ids = event->ids.items + event->announced_ids,
			};
			const struct perf_event_header *record =
				event_ids_record_build(&header->buffer, &ids);

			catalog_see(&header->catalog, record);
			header_put(header, record);
			event->announced_ids += ids.count;
		}
	}
	header->changed = false;
}
