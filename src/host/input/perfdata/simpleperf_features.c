/* Reads the feature sections that simpleperf adds to perf's. */
#include "base/file.h"
#include "base/text.h"
#include "host/input/perfdata/relative_state.h"

enum file_type {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
	FILE_DEX,
	FILE_JIT_MAP, /* its path is perf-PID.map */
};

/* The fields of FEATURE_SIMPLEPERF_FILES_2, which is in protobuf's encoding. */
enum {
	FIELD_PATH = 1,
	FIELD_TYPE,
	FIELD_LEAST_ADDRESS,
	FIELD_SYMBOL,
	FIELD_ELF = 6,
	FIELD_KERNEL_MODULE,
	FIELD_COUNT,

	FIELD_BASE = 1, /* of the last two */

	FIELD_SYMBOL_ADDRESS = 1,
	FIELD_SYMBOL_SIZE,
	FIELD_SYMBOL_NAME,
};

struct message_field {
	uint64_t number;
	uint64_t value;
	struct bytes bytes;
};

struct symbol_list *simpleperf_describe_file(struct relative_reader *relative, const char *path,
					     uint64_t type, uint64_t least, uint64_t base)
{
	struct symbol_list *list = symbol_lists_get(&relative->symbols, path);
	bool has_base = base != SIMPLEPERF_NO_BASE;

	list->placement = SYMBOLS_BY_ADDRESS;
	list->bias = 0;
	switch (type) {
	case FILE_KERNEL:
		list->name_kind = NAME_KERNEL_SYMBOL;
		break;
	case FILE_KERNEL_MODULE:
	case FILE_ELF:
		list->placement =
			type == FILE_ELF && has_base ? SYMBOLS_BY_OFFSET : SYMBOLS_BY_START;
		list->bias = least - (has_base ? base : 0);
		break;
	case FILE_DEX:
		list->placement = SYMBOLS_BY_OFFSET;
		list->is_bytecode = true;
		break;
	case FILE_JIT_MAP:
		list->name_kind = NAME_JIT_SYMBOL;
		list->pid = (uint32_t)text_number_after(path, "perf-");
		break;
	default:
		break;
	}
	return list;
}

static struct bytes take_name(struct cursor *in)
{
	const char *name = cursor_string(in);

	return (struct bytes){ (const uint8_t *)name, strlen(name) };
}

static void read_file(struct perf_data_header *header, struct cursor *in)
{
	const char *path = cursor_string(in);
	uint32_t type = cursor_u32(in);
	uint64_t least = cursor_u64(in);
	uint32_t count = cursor_u32(in);
	struct cursor symbols = *in;

	/* What places the symbols comes after them, and old versions lack it. */
	for (uint32_t i = 0; i < count && !cursor_overran(in); i++) {
		cursor_take(in, sizeof(uint64_t) + sizeof(uint32_t));
		cursor_string(in);
	}

	uint64_t base = type != FILE_DEX && in->left ? cursor_u64(in) : SIMPLEPERF_NO_BASE;

	if (cursor_overran(in))
		return;

	struct symbol_list *list =
		simpleperf_describe_file(header->relative, path, type, least, base);

	while (count--) {
		uint64_t address = cursor_u64(&symbols);
		uint32_t size = cursor_u32(&symbols);

		symbol_list_add(list, header, address, size, take_name(&symbols));
	}
}

/* Returns false at the end of the message, and at damage, where it spoils the cursor. */
static bool next_field(struct cursor *in, struct message_field *field)
{
	if (!in->left)
		return false;

	uint64_t tag = cursor_varint(in);
	unsigned encoding = tag & 7;

	*field = (struct message_field){ .number = tag >> 3 };
	if (encoding == 0)
		field->value = cursor_varint(in);
	else if (encoding == 2)
		field->bytes = cursor_bytes(in, cursor_varint(in));
	else if (encoding == 1 || encoding == 5)
		cursor_take(in, encoding == 1 ? 8 : 4);
	else
		cursor_spoil(in);
	return !cursor_overran(in);
}

/* Keeps the last of each field, by its number. Damage spoils `outer`. */
static void read_message(struct bytes message, struct message_field fields[FIELD_COUNT],
			 struct cursor *outer)
{
	struct cursor in = cursor_over(message.data, message.size);
	struct message_field field;

	memset(fields, 0, FIELD_COUNT * sizeof(*fields));
	while (next_field(&in, &field)) {
		if (field.number < FIELD_COUNT)
			fields[field.number] = field;
	}
	if (cursor_overran(&in))
		cursor_spoil(outer);
}

static void read_file_message(struct perf_data_header *header, struct cursor *in)
{
	struct message_field file[FIELD_COUNT], inner[FIELD_COUNT], field;
	char path[PATH_SIZE] = "";

	read_message((struct bytes){ in->next, in->left }, file, in);
	read_message(
		file[file[FIELD_TYPE].value == FILE_ELF ? FIELD_ELF : FIELD_KERNEL_MODULE].bytes,
		inner, in);
	if (file[FIELD_PATH].bytes.size)
		memcpy(path, file[FIELD_PATH].bytes.data,
		       min_size(file[FIELD_PATH].bytes.size, sizeof(path) - 1));

	struct symbol_list *list =
		simpleperf_describe_file(header->relative, path, file[FIELD_TYPE].value,
					 file[FIELD_LEAST_ADDRESS].value, inner[FIELD_BASE].value);

	while (next_field(in, &field)) {
		if (field.number != FIELD_SYMBOL)
			continue;
		read_message(field.bytes, inner, in);
		if (!cursor_overran(in))
			symbol_list_add(list, header, inner[FIELD_SYMBOL_ADDRESS].value,
					inner[FIELD_SYMBOL_SIZE].value,
					inner[FIELD_SYMBOL_NAME].bytes);
	}
}

/* Each file has its size before it, so damage in one spares the others. */
static void read_files(struct perf_data_header *header, struct cursor *in,
		       void (*read_one)(struct perf_data_header *header, struct cursor *in))
{
	bool damaged = false;

	while (in->left) {
		struct bytes entry = cursor_bytes(in, cursor_u32(in));
		struct cursor fields = cursor_over(entry.data, entry.size);

		read_one(header, &fields);
		damaged |= cursor_overran(&fields);
	}
	if (damaged)
		cursor_spoil(in);
}

/* Lines of NAME,TYPE,CONFIG. perf's names stand for the events that every machine has. */
static void read_event_names(struct perf_data_header *header, const char *line)
{
	for (size_t lines = 0; *line && lines < MAX_EVENTS; lines++) {
		struct bytes name = { (const uint8_t *)line, strcspn(line, ",\n") };
		char *next = (char *)line + name.size;
		uint64_t type = *next == ',' ? strtoull(next + 1, &next, 10) : PERF_TYPE_HARDWARE;
		uint64_t config = *next == ',' ? strtoull(next + 1, &next, 10) : 0;

		for (size_t i = 0; i < header->events.count; i++) {
			const struct perf_event_attr *attr = &header->events.items[i].attr;

			if (attr->type == type && attr->config == config &&
			    (type == PERF_TYPE_TRACEPOINT || type >= PERF_TYPE_RAW))
				header_set_name(header, NAME_OF_INDEX, i, name);
		}
		/* A trace unit's attributes have its options for a config, and the list has 0. */
		header_set_name(header, NAME_OF_TYPE, type, name);
		line = next + strcspn(next, "\n");
		line += *line == '\n';
	}
}

/* --trace-offcpu adds sched_switch as the last event. Later versions also ask for switches. */
static void find_sleep_event(struct perf_data_header *header)
{
	struct relative_reader *relative = header->relative;
	size_t count = header->events.count;
	const struct header_event *events = header->events.items;

	relative->has_sleeps = count > 1 && events[0].attr.context_switch &&
			       events[count - 1].attr.type == PERF_TYPE_TRACEPOINT &&
			       !(events[count - 1].attr.sample_type & PERF_SAMPLE_RAW);
	relative->sleep_event = (uint32_t)count - 1;
	if (!relative->has_sleeps)
		unread_note(&header->unread, UNREAD_OFF_CPU);
}

/* No record tells of what simpleperf itself has dropped. */
static void put_loss(struct perf_data_header *header, const char *counts, const char *key,
		     enum loss_cause cause)
{
	const struct loss_record loss = { 0, text_number_after(counts, key), cause, UINT32_MAX };

	if (loss.count)
		header_put(header, loss_record_build(&header->buffer, &loss));
}

static void read_fact(struct perf_data_header *header, const char *key, const char *value)
{
	char nanoseconds[32];

	if (text_equal(key, "event_type_info")) {
		read_event_names(header, value);
	} else if (text_equal(key, "trace_offcpu") && text_equal(value, "true")) {
		find_sleep_event(header);
	} else if (text_equal(key, "record_stat")) {
		put_loss(header, value, "userspace_lost_samples=", LOSS_OUTPUT_SLOW);
		put_loss(header, value, "userspace_lost_non_samples=", LOSS_METADATA);
	} else if (text_equal(key, "timestamp")) {
		/* Whole seconds. The file's own date is that of its copying from the device. */
		text_format(nanoseconds, sizeof(nanoseconds), "%.10s999999999", value);
		header_put_property(header, PROPERTY_WRITTEN, nanoseconds);
	}
}

static void read_facts(struct perf_data_header *header, struct cursor *in)
{
	struct map seen = { 0 };

	while (in->left) {
		const char *key = cursor_string(in);
		const char *value = cursor_string(in);

		if (!cursor_overran(in) &&
		    !map_slot(&seen, hash_bytes(key, strlen(key)), 0)->number++)
			read_fact(header, key, value);
	}
	map_free(&seen);
}

enum relative_verdict simpleperf_add_feature(struct perf_data_header *header, uint64_t feature,
					     struct bytes data)
{
	struct relative_reader *relative = header->relative;
	struct cursor in = cursor_over(data.data, data.size);

	switch (feature) {
	case FEATURE_SIMPLEPERF_FILES:
		read_files(header, &in, read_file);
		break;
	case FEATURE_SIMPLEPERF_FILES_2:
		read_files(header, &in, read_file_message);
		break;
	case FEATURE_SIMPLEPERF_META:
		read_facts(header, &in);
		break;
	case FEATURE_SIMPLEPERF_BRANCHES:
		unread_note(&header->unread, "the branch lists that simpleperf made of a trace");
		break;
	case FEATURE_SIMPLEPERF_EARLY:
		if (relative->early_inflater || !data.size)
			break;
		relative->early_inflater = inflater_create(false);
		relative->early = heap_copy(data.data, data.size);
		relative->early_left = cursor_over(relative->early, data.size);
		break;
	default:
		return RELATIVE_PASSES;
	}
	return cursor_overran(&in) ? RELATIVE_DAMAGED : RELATIVE_TAKEN;
}
