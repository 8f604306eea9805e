/* Reads the feature sections of a perf.data. */
#include "base/text.h"
#include "host/input/perfdata/header.h"
#include "host/input/perfdata/injected_mappings.h"
#include "host/input/perfdata/layout.h"
#include "host/input/perfdata/relative.h"

#define PROPERTY_SIZE 4096

/* A length, then that many bytes of text and padding. */
static struct bytes take_string(struct cursor *in)
{
	struct bytes text = cursor_bytes(in, cursor_u32(in));

	if (!text.size)
		return (struct bytes){ (const uint8_t *)"", 0 };
	return (struct bytes){ text.data, strnlen((const char *)text.data, text.size) };
}

static void read_text(struct perf_data_header *header, struct cursor *in, const char *key,
		      const char *prefix)
{
	struct bytes text = take_string(in);
	char value[PROPERTY_SIZE];

	text_format(value, sizeof(value), "%s%.*s", prefix, (int)text.size, text.data);
	if (text.size)
		header_put_property(header, key, value);
}

static void read_machine_name(struct perf_data_header *header, struct cursor *in)
{
	struct bytes name = take_string(in);

	text_copy_part(header->machine.name, sizeof(header->machine.name), (const char *)name.data,
		       name.size);
	header->changed = true;
}

static void read_cpu_count(struct perf_data_header *header, struct cursor *in)
{
	uint32_t first = cursor_u32(in);
	uint32_t second = cursor_u32(in);
	char value[16];

	/*
	 * The larger count is of the CPUs that exist, and the other of those online. perf has
	 * written them in both orders.
	 */
	text_format(value, sizeof(value), "%u", first > second ? first : second);
	if (!cursor_overran(in))
		header_put_property(header, PROPERTY_CPUS, value);
}

static void read_command(struct perf_data_header *header, struct cursor *in)
{
	char value[PROPERTY_SIZE] = "";
	size_t length = 0;

	for (uint32_t left = cursor_u32(in); left && !cursor_overran(in); left--) {
		struct bytes word = take_string(in);

		text_format(value + length, sizeof(value) - length, "%s%.*s", length ? " " : "",
			    (int)word.size, word.data);
		length += strlen(value + length);
	}
	header_put_property(header, PROPERTY_COMMAND, value);
}

static void read_event_names(struct perf_data_header *header, struct cursor *in)
{
	uint32_t count = cursor_u32(in);
	uint32_t attr_size = cursor_u32(in);

	for (uint32_t index = 0; index < count && index < MAX_EVENTS; index++) {
		cursor_take(in, attr_size);
		uint32_t id_count = cursor_u32(in);

		header_set_name(header, NAME_OF_INDEX, index, take_string(in));
		cursor_array(in, id_count, sizeof(uint64_t));
	}
}

static void read_groups(struct perf_data_header *header, struct cursor *in)
{
	for (uint64_t left = min_u64(cursor_u32(in), MAX_EVENTS); left; left--) {
		take_string(in);
		uint64_t leader = cursor_u32(in);
		uint64_t end = min_u64(leader + cursor_u32(in), MAX_EVENTS);

		for (uint64_t index = leader; index < end; index++)
			map_slot(&header->leaders, index, 0)->number = leader + 1;
	}
}

static void read_pmu_names(struct perf_data_header *header, struct cursor *in)
{
	for (uint32_t left = cursor_u32(in); left && !cursor_overran(in); left--) {
		uint32_t type = cursor_u32(in);

		header_set_name(header, NAME_OF_PMU, type, take_string(in));
	}
}

static void read_clock(struct perf_data_header *header, struct cursor *in)
{
	struct clock_record clock = { 0 };
	uint32_t version = cursor_u32(in);

	cursor_u32(in); /* which clock the samples are on */
	clock.realtime = cursor_u64(in);
	clock.time = clock.monotonic = cursor_u64(in);
	if (version == 1 && !cursor_overran(in))
		header_put(header, clock_record_build(&header->buffer, &clock));
}

/* Old versions of perf pad the shorter kinds of id with zeros and do not tell their size. */
static uint8_t unpadded_size(const uint8_t *id)
{
	size_t used = PERF_BUILD_ID_SIZE;

	while (used && !id[used - 1])
		used--;
	return !used ? 0 : used <= 8 ? 8 : used <= 16 ? 16 : PERF_BUILD_ID_SIZE;
}

void header_add_build_id(struct perf_data_header *header, uint16_t misc, struct cursor *in)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_of_host = cursor_u32(in) == KERNEL_PID; /* else a virtual machine's pid */
	const uint8_t *id = cursor_take(in, PERF_BUILD_ID_FIELD);
	struct module_record module = { .path = cursor_string(in) };

	if (cursor_overran(in) || (cpu_mode_is_guest(mode) && !is_of_host))
		return;
	module.kernel = injected_mode_is_kernel(mode, module.path);
	module.build_id.size = misc & BUILD_ID_HAS_SIZE ? (uint8_t)min_u64(id[PERF_BUILD_ID_SIZE],
									   PERF_BUILD_ID_SIZE)
							: unpadded_size(id);
	memcpy(module.build_id.bytes, id, module.build_id.size);
	relative_see_build_id(header, &module);
	if (module.build_id.size)
		header_put(header, module_record_build(&header->buffer, &module));
}

bool header_add_build_ids(struct perf_data_header *header, struct bytes table)
{
	struct cursor in = header_cursor(header, table.data, table.size);

	while (in.left) {
		cursor_u32(&in); /* the type */

		uint16_t misc = cursor_u16(&in), size = cursor_u16(&in);

		if (size < sizeof(struct perf_event_header))
			return false;
		struct bytes body = cursor_bytes(&in, size - sizeof(struct perf_event_header));
		struct cursor fields = header_cursor(header, body.data, body.size);

		header_add_build_id(header, misc, &fields);
	}
	return !cursor_overran(&in);
}

/*
 * Whether a feature is passed on as a blob. Those that are not describe how this file is stored, or
 * are made afresh from the records.
 */
static bool is_kept(uint64_t feature)
{
	return feature < PERF_FEATURE_COUNT && feature != FEATURE_EVENT_DESC &&
	       feature != FEATURE_AUXTRACE && feature != FEATURE_COMPRESSED &&
	       feature != FEATURE_DIR_FORMAT;
}

bool header_add_feature(struct perf_data_header *header, uint64_t feature, struct bytes data)
{
	struct cursor in = header_cursor(header, data.data, data.size);
	enum relative_verdict verdict = relative_add_feature(header, feature, data);

	if (verdict != RELATIVE_PASSES)
		return verdict == RELATIVE_TAKEN;
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return header_add_tracing_data(header, data);
	case FEATURE_BUILD_ID:
		return header_add_build_ids(header, data);
	case FEATURE_HOSTNAME:
		read_text(header, &in, PROPERTY_HOST, "");
		break;
	case FEATURE_OSRELEASE:
		read_text(header, &in, PROPERTY_KERNEL, "");
		break;
	case FEATURE_VERSION:
		read_text(header, &in, PROPERTY_RECORDER, "perf ");
		if (memmem(data.data, data.size, NO_STACK_DATA_MARK, strlen(NO_STACK_DATA_MARK)))
			header_put_property(header, PROPERTY_STACK_DATA, "no");
		break;
	case FEATURE_ARCH:
		read_machine_name(header, &in);
		break;
	case FEATURE_E_MACHINE:
		header->machine.elf_machine = cursor_u32(&in);
		header->changed = true;
		break;
	case FEATURE_NRCPUS:
		read_cpu_count(header, &in);
		break;
	case FEATURE_CMDLINE:
		read_command(header, &in);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(header, &in);
		break;
	case FEATURE_GROUP_DESC:
		read_groups(header, &in);
		break;
	case FEATURE_PMU_MAPPINGS:
		read_pmu_names(header, &in);
		break;
	case FEATURE_CLOCK_DATA:
		read_clock(header, &in);
		break;
	default:
		unread_see_feature(&header->unread, feature);
		break;
	}
	if (is_kept(feature) && data.size && !cursor_overran(&in))
		header_put_blob(header, BLOB_PERF_FEATURE, feature, "", data);
	return !cursor_overran(&in);
}
