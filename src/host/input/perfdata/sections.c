#include "host/input/perfdata/sections.h"

#include "base/file.h"
#include "base/text.h"

#define STRING_ALIGNMENT 64

typedef VECTOR(const struct stream_event *) event_list;

struct section_sources {
	const struct stream_summary *summary;
	const struct catalog *catalog;
	event_list events; /* without the catalog's gaps */
	uint32_t attr_size;
};

/* perf refuses attributes that are larger than its own, so leave out a tail of zeros. */
static uint32_t needed_attr_size(struct bytes attr)
{
	while (attr.size > PERF_ATTR_SIZE_VER5 && !attr.data[attr.size - 1])
		attr.size--;
	return (uint32_t)max_u64(align_up(attr.size, 8), PERF_ATTR_SIZE_VER5);
}

static void put_attr(struct file_builder *out, const struct stream_event *event, uint32_t size)
{
	uint8_t *attr = builder_reserve(&out->bytes, size);

	if (!attr)
		return;
	memset(attr, 0, size);
	memcpy(attr, event->raw_attr.data, min_u64(size, event->raw_attr.size));
	memcpy(attr + offsetof(struct perf_event_attr, size), &size, sizeof(size));
	if (out->big_endian)
		attr_swap(attr, size, SWAP_FROM_NATIVE);
}

static void put_words(struct file_builder *out, const void *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		file_put_u64(out, ((const uint64_t *)words)[i]);
}

static void print_word(struct printer *out, const struct catalog *catalog, uint64_t value)
{
	uint8_t word[sizeof(value)];

	number_store(word, sizeof(word), value, catalog->big_endian);
	print_bytes(out, word, sizeof(word));
}

static void put_padded(struct file_builder *out, const char *text)
{
	size_t length = strlen(text);

	builder_put(&out->bytes, text, length);
	builder_zeros(&out->bytes, align_up(length + 1, STRING_ALIGNMENT) - length);
}

static bool put_string(struct file_builder *out, const char *text)
{
	if (!text)
		return false;
	file_put_u32(out, (uint32_t)align_up(strlen(text) + 1, STRING_ALIGNMENT));
	put_padded(out, text);
	return true;
}

static bool put_build_ids(struct file_builder *out, const struct stream_summary *summary)
{
	for (size_t i = 0; i < summary->modules.count; i++) {
		const struct listed_module *module = &summary->modules.items[i];
		uint8_t id[PERF_BUILD_ID_FIELD] = { 0 };
		size_t length = strlen(module->path);

		if (length >= PATH_SIZE)
			continue;
		id[PERF_BUILD_ID_SIZE] =
			(uint8_t)min_u64(module->build_id.size, PERF_BUILD_ID_SIZE);
		memcpy(id, module->build_id.bytes, id[PERF_BUILD_ID_SIZE]);
		file_put_u32(out, 0);
		file_put_number(out, 2,
				BUILD_ID_HAS_SIZE | (module->kernel ? PERF_RECORD_MISC_KERNEL
								    : PERF_RECORD_MISC_USER));
		file_put_number(out, 2,
				(uint16_t)(sizeof(struct perf_event_header) + sizeof(uint32_t) +
					   sizeof(id) + align_up(length + 1, STRING_ALIGNMENT)));
		file_put_u32(out, KERNEL_PID); /* stands for the host, as against a guest */
		builder_put(&out->bytes, id, sizeof(id));
		put_padded(out, module->path);
	}
	return out->bytes.size;
}

/* As `uname -m` has it. */
static const char *machine_name(const struct catalog *catalog)
{
	const char *name = catalog_property(catalog, PROPERTY_ARCH);

	if (name && text_equal(name, "mipsel"))
		return "mips";
	return name && text_equal(name, "x86") ? "i686" : name;
}

static bool put_cpu_count(struct file_builder *out, const struct catalog *catalog)
{
	const char *text = catalog_property(catalog, PROPERTY_CPUS);
	uint32_t count = text ? (uint32_t)strtoul(text, NULL, 10) : 0;

	file_put_u32(out, count);
	file_put_u32(out, count);
	return count;
}

static bool put_event_names(struct file_builder *out, const struct section_sources *contents)
{
	file_put_u32(out, (uint32_t)contents->events.count);
	file_put_u32(out, contents->attr_size);
	for (size_t i = 0; i < contents->events.count; i++) {
		const struct stream_event *event = contents->events.items[i];

		put_attr(out, event, contents->attr_size);
		file_put_u32(out, (uint32_t)event->ids.count);
		put_string(out, event->name);
		put_words(out, event->ids.items, event->ids.count);
	}
	return true;
}

/* perf knows a group only as a leader and the events right after it. */
static uint32_t group_size(const event_list *events, size_t first)
{
	uint32_t size = 0;

	while (first + size < events->count &&
	       events->items[first + size]->leader == events->items[first]->index)
		size++;
	return size;
}

static bool put_groups(struct file_builder *out, const event_list *events)
{
	uint32_t count = 0;

	for (size_t i = 0; i < events->count; i++)
		count += group_size(events, i) > 1;
	file_put_u32(out, count);
	for (uint32_t i = 0; i < events->count; i++) {
		if (group_size(events, i) < 2)
			continue;
		put_string(out, "{anon_group}");
		file_put_u32(out, i);
		file_put_u32(out, group_size(events, i));
	}
	return count;
}

static bool samples_branches(const event_list *events)
{
	for (size_t i = 0; i < events->count; i++) {
		if (events->items[i]->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	}
	return false;
}

/* Returns whether the file is to have this feature. */
static bool put_marked_version(struct file_builder *out, const struct catalog *catalog)
{
	const char *recorder = catalog_property(catalog, PROPERTY_RECORDER);
	char text[256];

	if (recorder && text_ends_with(recorder, NO_STACK_DATA_MARK))
		return put_string(out, recorder);
	text_format(text, sizeof(text), "%.200s" NO_STACK_DATA_MARK, recorder ? recorder : "");
	return put_string(out, text);
}

static bool put_feature(struct file_builder *out, const struct section_sources *contents,
			unsigned feature)
{
	const struct stream_summary *summary = contents->summary;
	const struct catalog *catalog = contents->catalog;
	const struct stream_blob *kept = catalog_blob(catalog, BLOB_PERF_FEATURE, feature, NULL);

	if (feature == FEATURE_VERSION && !catalog_has_stack_data(catalog))
		return put_marked_version(out, catalog);
	if (kept && feature != FEATURE_SAMPLE_TIME) {
		builder_put(&out->bytes, kept->data.items, kept->data.count);
		return true;
	}
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return tracing_data_build(out, catalog);
	case FEATURE_BUILD_ID:
		return put_build_ids(out, summary);
	case FEATURE_HOSTNAME:
		/* perf finds the features of a file of the other byte order by this one's bit. */
		return put_string(out, catalog_property(catalog, PROPERTY_HOST)) ||
		       (out->big_endian && put_string(out, ""));
	case FEATURE_OSRELEASE:
		return put_string(out, catalog_property(catalog, PROPERTY_KERNEL));
	case FEATURE_VERSION:
		return put_string(out, catalog_property(catalog, PROPERTY_RECORDER));
	case FEATURE_ARCH:
		return put_string(out, machine_name(catalog));
	case FEATURE_NRCPUS:
		return put_cpu_count(out, catalog);
	case FEATURE_CMDLINE:
		file_put_u32(out, 1);
		return put_string(out, catalog_property(catalog, PROPERTY_COMMAND));
	case FEATURE_EVENT_DESC:
		return put_event_names(out, contents);
	case FEATURE_BRANCH_STACK:
		return samples_branches(&contents->events);
	case FEATURE_GROUP_DESC:
		return put_groups(out, &contents->events);
	case FEATURE_AUXTRACE:
		file_put_u64(out, summary->aux_records.count);
		put_words(out, summary->aux_records.items, 2 * summary->aux_records.count);
		return summary->aux_records.count;
	case FEATURE_SAMPLE_TIME:
		file_put_u64(out, summary->first_sample_time);
		file_put_u64(out, summary->last_sample_time);
		return summary->last_sample_time;
	default:
		return false;
	}
}

/* Builds a feature in a heap buffer, which grows until it fits. */
static bool build_feature(struct file_builder *out, const struct section_sources *contents,
			  unsigned feature)
{
	for (size_t capacity = 4096;; capacity *= 4) {
		*out = (struct file_builder){ builder_over(heap_resize(NULL, capacity, 1),
							   capacity),
					      contents->catalog->big_endian };
		bool present = put_feature(out, contents, feature);

		if (present && !builder_overflowed(&out->bytes))
			return true;
		free(out->bytes.data);
		if (!builder_overflowed(&out->bytes))
			return false;
	}
}

static void write_features(struct printer *out, const struct section_sources *contents,
			   struct perf_file_header *header)
{
	struct file_builder features[PERF_FEATURE_COUNT];
	size_t count = 0;

	for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
		if (!build_feature(&features[count], contents, feature))
			continue;
		header->features[feature / 64] |= bit(feature % 64);
		count++;
	}

	struct perf_section place = { printer_position(out) + count * sizeof(place), 0 };

	for (size_t i = 0; i < count; i++) {
		place = (struct perf_section){ place.offset + place.size, features[i].bytes.size };
		print_word(out, contents->catalog, place.offset);
		print_word(out, contents->catalog, place.size);
	}
	for (size_t i = 0; i < count; i++) {
		print_bytes(out, features[i].bytes.data, features[i].bytes.size);
		free(features[i].bytes.data);
	}
}

static void write_events(struct printer *out, const struct section_sources *contents,
			 struct perf_file_header *header)
{
	while (printer_position(out) % 8)
		print_char(out, '\0');

	struct perf_section ids = { printer_position(out), 0 };

	for (size_t i = 0; i < contents->events.count; i++) {
		const struct stream_event *event = contents->events.items[i];

		for (size_t j = 0; j < event->ids.count; j++)
			print_word(out, contents->catalog, event->ids.items[j]);
	}
	header->attr_entry_size = contents->attr_size + sizeof(ids);
	header->attrs = (struct perf_section){ printer_position(out),
					       contents->events.count * header->attr_entry_size };

	void *room = heap_zeroed(1, header->attr_entry_size);

	for (size_t i = 0; i < contents->events.count; i++) {
		const struct stream_event *event = contents->events.items[i];
		struct file_builder entry = { builder_over(room, header->attr_entry_size),
					      contents->catalog->big_endian };

		ids = (struct perf_section){ ids.offset + ids.size,
					     event->ids.count * sizeof(uint64_t) };
		put_attr(&entry, event, contents->attr_size);
		put_words(&entry, &ids, 2);
		print_bytes(out, entry.bytes.data, entry.bytes.size);
	}
	free(room);
}

void sections_write(struct printer *out, const struct stream_summary *summary,
		    struct perf_file_header *header)
{
	struct section_sources contents = { .summary = summary, .catalog = &summary->catalog };

	for (size_t i = 0; i < summary->catalog.events.count; i++) {
		const struct stream_event *event = summary->catalog.events.items[i];

		if (!event)
			continue;
		*VECTOR_ADD(&contents.events) = event;
		contents.attr_size =
			(uint32_t)max_u64(contents.attr_size, needed_attr_size(event->raw_attr));
	}
	write_features(out, &contents, header);
	write_events(out, &contents, header);
	free(contents.events.items);
}
