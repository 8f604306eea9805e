#include "read/catalog.h"

#include "base/text.h"

/* The descriptor of MIPS serves a recorder under a 64-bit kernel, but not that kernel's perf. */
static const struct arch *described_arch(const char *name)
{
	return text_after(name, "mips64") ? NULL : arch_by_name(name);
}

static void see_property(struct catalog *catalog, const struct property_record *property)
{
	struct stream_property *slot = NULL;

	for (size_t i = 0; i < catalog->properties.count; i++) {
		if (text_equal(catalog->properties.items[i].key, property->key))
			slot = &catalog->properties.items[i];
	}
	if (slot && text_equal(slot->value, property->value))
		return;
	if (!slot && catalog->properties.count == MAX_PROPERTIES)
		return;
	if (!slot) {
		slot = VECTOR_ADD(&catalog->properties);
		*slot = (struct stream_property){ .key = heap_text(property->key) };
	}
	free(slot->value);
	slot->value = heap_text(property->value);
	if (text_equal(property->key, PROPERTY_BYTE_ORDER))
		catalog->big_endian = text_equal(property->value, "big");
	if (text_equal(property->key, PROPERTY_ARCH))
		catalog->arch = arch_in_order(described_arch(property->value), catalog->big_endian);
	if (text_equal(property->key, PROPERTY_RECORDER))
		catalog->from_perf = !text_after(property->value, "perflet");
}

static void see_event(struct catalog *catalog, const struct event_record *record)
{
	while (catalog->events.count <= record->index)
		*VECTOR_ADD(&catalog->events) = NULL;
	if (catalog->events.items[record->index])
		return;

	struct stream_event *event = HEAP_NEW(struct stream_event);

	event->index = record->index;
	event->leader = record->leader;
	event->roles = record->roles;
	event->by_ptrace = catalog_property(catalog, PROPERTY_SAMPLER);
	event->name = heap_text(record->name);
	event->raw_attr.data = heap_copy(record->attr.data, record->attr.size);
	event->raw_attr.size = record->attr.size;
	memcpy(&event->attr, event->raw_attr.data,
	       min_size(record->attr.size, sizeof(event->attr)));
	event->layout = sample_layout_of(&event->attr);
	catalog->events.items[event->index] = event;
	catalog->has_inherited |= event->attr.inherit;
	if (!catalog->first || event->index < catalog->first->index)
		catalog->first = event;
}

static void see_ids(struct catalog *catalog, const struct event_ids_record *record)
{
	struct stream_event *event =
		record->index < catalog->events.count ? catalog->events.items[record->index] : NULL;

	for (uint32_t i = 0; event && i < record->count; i++) {
		union map_value *slot = map_slot(&catalog->events_by_id, record->ids[i], 0);

		if (!slot->pointer) {
			slot->pointer = event;
			*VECTOR_ADD(&event->ids) = record->ids[i];
		}
	}
}

/* Each blob is in the map twice: with its name, and as the last one of its kind and key. */
static uint64_t kind_and_name(uint32_t kind, const char *name)
{
	return kind + (name ? hash_bytes(name, strlen(name) + 1) : 0);
}

static void see_blob(struct catalog *catalog, const struct blob_record *piece)
{
	union map_value *slot = map_slot(&catalog->blobs_by_key, piece->key,
					 kind_and_name(piece->kind, piece->name));
	struct stream_blob *blob = slot->pointer;

	if (!blob) {
		slot->pointer = blob = HEAP_NEW(struct stream_blob);
		blob->kind = piece->kind;
		blob->key = piece->key;
		blob->name = heap_text(piece->name);
		*VECTOR_ADD(&catalog->blobs) = blob;
		map_slot(&catalog->blobs_by_key, piece->key, piece->kind)->pointer = blob;
	}
	if (blob->complete || (piece->offset && piece->offset != blob->data.count))
		return;
	/* A blob that lost a piece may be repeated from its start. */
	blob->data.count = piece->offset + piece->data.size;
	VECTOR_RESERVE(&blob->data, blob->data.count + 1);
	memcpy(blob->data.items + piece->offset, piece->data.data, piece->data.size);
	blob->data.items[blob->data.count] = '\0';
	blob->complete = blob->data.count == piece->total_size;
}

void catalog_see_but_blobs(struct catalog *catalog, const struct perf_event_header *record)
{
	struct property_record property;
	struct event_record event;
	struct event_ids_record ids;

	if (record->type == RECORD_PROPERTY && property_record_parse(record, &property))
		see_property(catalog, &property);
	else if (record->type == RECORD_EVENT && event_record_parse(record, &event))
		see_event(catalog, &event);
	else if (record->type == RECORD_EVENT_IDS && event_ids_record_parse(record, &ids))
		see_ids(catalog, &ids);
}

void catalog_see(struct catalog *catalog, const struct perf_event_header *record)
{
	struct blob_record blob;

	if (record->type != RECORD_BLOB)
		catalog_see_but_blobs(catalog, record);
	else if (blob_record_parse(record, &blob))
		see_blob(catalog, &blob);
}

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		struct stream_event *event = catalog->events.items[i];

		if (!event)
			continue;
		free(event->name);
		free((void *)(uintptr_t)event->raw_attr.data);
		free(event->ids.items);
		free(event);
	}
	for (size_t i = 0; i < catalog->properties.count; i++) {
		free(catalog->properties.items[i].key);
		free(catalog->properties.items[i].value);
	}
	for (size_t i = 0; i < catalog->blobs.count; i++) {
		free(catalog->blobs.items[i]->name);
		free(catalog->blobs.items[i]->data.items);
		free(catalog->blobs.items[i]);
	}
	free(catalog->events.items);
	free(catalog->properties.items);
	free(catalog->blobs.items);
	map_free(&catalog->events_by_id);
	map_free(&catalog->blobs_by_key);
	*catalog = (struct catalog){ 0 };
}

bool catalog_has_stack_data(const struct catalog *catalog)
{
	const char *value = catalog_property(catalog, PROPERTY_STACK_DATA);

	return !catalog_property(catalog, PROPERTY_SCRUBBED) && !(value && text_equal(value, "no"));
}

const char *catalog_property(const struct catalog *catalog, const char *key)
{
	for (size_t i = 0; i < catalog->properties.count; i++) {
		if (text_equal(catalog->properties.items[i].key, key))
			return catalog->properties.items[i].value;
	}
	return NULL;
}

const struct stream_event *catalog_event_by_id(const struct catalog *catalog, uint64_t id)
{
	return map_get(&catalog->events_by_id, id, 0).pointer;
}

const struct stream_blob *catalog_blob(const struct catalog *catalog, uint32_t kind, uint64_t key,
				       const char *name)
{
	const struct stream_blob *blob =
		map_get(&catalog->blobs_by_key, key, kind_and_name(kind, name)).pointer;

	return blob && blob->complete ? blob : NULL;
}

/* perf sees to it that all events keep their id at one place, so any layout finds it. */
static uint64_t find_id(const struct sample_layout *layout, const struct perf_event_header *record)
{
	struct cursor in = record_body(record);
	struct record_origin origin;

	if (!(layout->sample_type & PERF_SAMPLE_IDENTIFIER))
		return record_origin_parse(layout, record, &origin) ? origin.id : 0;
	if (record->type != PERF_RECORD_SAMPLE && !layout->has_trailer)
		return 0;
	if (record->type != PERF_RECORD_SAMPLE)
		cursor_take(&in, (uint64_t)in.left - sizeof(uint64_t));
	return cursor_u64(&in);
}

static inline const struct stream_event *
event_of(const struct catalog *catalog, const struct perf_event_header *record, bool swapped)
{
	if (!catalog->first || record->type >= RECORD_FIRST_SYNTHETIC)
		return NULL;
	if (catalog->events.count == 1 && !catalog->first->ids.count)
		return catalog->first;

	/* Records that perf synthesizes have id 0 and the first event's layout. */
	uint64_t id = find_id(&catalog->first->layout, record);
	const struct stream_event *event =
		id ? catalog_event_by_id(catalog, swapped ? __builtin_bswap64(id) : id)
		   : catalog->first;

	return event || catalog->events.count > 1 ? event : catalog->first;
}

const struct stream_event *catalog_event_of(const struct catalog *catalog,
					    const struct perf_event_header *record)
{
	return event_of(catalog, record, false);
}

const struct stream_event *catalog_event_of_swapped(const struct catalog *catalog,
						    const struct perf_event_header *record)
{
	return event_of(catalog, record, true);
}

const struct stream_event *catalog_parse_sample(const struct catalog *catalog,
						const struct perf_event_header *record,
						struct sample *sample)
{
	const struct stream_event *event = catalog_event_of(catalog, record);

	return event && sample_parse(&event->layout, record, sample) ? event : NULL;
}

struct record_origin catalog_origin(const struct catalog *catalog,
				    const struct perf_event_header *record)
{
	const struct stream_event *event = catalog_event_of(catalog, record);
	struct record_origin origin = { 0 };
	struct cursor in = record_body(record);

	if (record->type == RECORD_NAME || record->type == RECORD_CLOCK ||
	    record->type == RECORD_LOSS || record->type == RECORD_END)
		origin.time = cursor_u64(&in);
	else if (event && !record_origin_parse(&event->layout, record, &origin))
		origin = (struct record_origin){ 0 };
	return origin;
}
