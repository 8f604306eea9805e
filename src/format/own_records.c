#include "format/own_records.h"

/* Each record is described once, and the description serves both parsing and building. */
enum member_kind {
	MEMBER_NONE,
	MEMBER_NUMBER,		 /* as many bytes as the member has */
	MEMBER_FLAG,		 /* a bool, in one byte */
	MEMBER_TEXT,		 /* ended by a NUL */
	MEMBER_BYTES,		 /* a u32 length, then the bytes */
	MEMBER_END_OF_VERSION_1, /* no member: those after it are zero in an older record */
};

struct record_member {
	uint8_t kind;
	uint8_t offset;
	uint8_t size;
};

#define MEMBER(kind, type, name)                                                                   \
	{                                                                                          \
		MEMBER_##kind, offsetof(struct type, name), sizeof(((struct type *)0)->name)       \
	}

static bool parse_members(const struct perf_event_header *record,
			  const struct record_member *member, void *out)
{
	struct cursor in = record_body(record);
	bool is_enough = false;

	for (; member->kind; member++) {
		void *field = (char *)out + member->offset;

		if (member->kind == MEMBER_END_OF_VERSION_1)
			is_enough = !cursor_overran(&in);
		else if (member->kind == MEMBER_NUMBER)
			cursor_copy(&in, field, member->size);
		else if (member->kind == MEMBER_FLAG)
			*(bool *)field = cursor_u8(&in);
		else if (member->kind == MEMBER_TEXT)
			*(const char **)field = cursor_string(&in);
		else
			*(struct bytes *)field = cursor_bytes(&in, cursor_u32(&in));
	}
	return is_enough || !cursor_overran(&in);
}

static const struct perf_event_header *build_members(struct record_buffer *buffer, uint32_t type,
						     const struct record_member *member,
						     const void *from)
{
	struct builder out = record_begin(buffer, type, 0);

	for (; member->kind; member++) {
		const void *field = (const char *)from + member->offset;

		if (member->kind == MEMBER_TEXT) {
			builder_string(&out, *(const char *const *)field);
		} else if (member->kind == MEMBER_BYTES) {
			const struct bytes *bytes = field;

			builder_u32(&out, (uint32_t)bytes->size);
			builder_put(&out, bytes->data, bytes->size);
		} else {
			builder_put(&out, field, member->size);
		}
	}
	return record_finish(&out);
}

static const struct record_member property_members[] = {
	MEMBER(TEXT, property_record, key),
	MEMBER(TEXT, property_record, value),
	{ 0 },
};

bool property_record_parse(const struct perf_event_header *record, struct property_record *out)
{
	return parse_members(record, property_members, out);
}

const struct perf_event_header *property_record_build(struct record_buffer *buffer,
						      const struct property_record *property)
{
	return build_members(buffer, RECORD_PROPERTY, property_members, property);
}

static const struct record_member event_members[] = {
	MEMBER(NUMBER, event_record, index), MEMBER(NUMBER, event_record, leader),
	MEMBER(NUMBER, event_record, roles), MEMBER(BYTES, event_record, attr),
	MEMBER(TEXT, event_record, name),    { 0 },
};

bool event_record_parse(const struct perf_event_header *record, struct event_record *out)
{
	return parse_members(record, event_members, out) && out->index < MAX_EVENTS &&
	       out->leader < MAX_EVENTS;
}

const struct perf_event_header *event_record_build(struct record_buffer *buffer,
						   const struct event_record *event)
{
	return build_members(buffer, RECORD_EVENT, event_members, event);
}

bool event_ids_record_parse(const struct perf_event_header *record, struct event_ids_record *out)
{
	struct cursor in = record_body(record);

	out->index = cursor_u32(&in);
	out->count = cursor_u32(&in);
	out->ids = cursor_array(&in, out->count, sizeof(*out->ids));
	return !cursor_overran(&in) && out->index < MAX_EVENTS;
}

const struct perf_event_header *event_ids_record_build(struct record_buffer *buffer,
						       const struct event_ids_record *ids)
{
	struct builder out = record_begin(buffer, RECORD_EVENT_IDS, 0);

	builder_u32(&out, ids->index);
	builder_u32(&out, ids->count);
	builder_put(&out, ids->ids, ids->count * sizeof(*ids->ids));
	return record_finish(&out);
}

static const struct record_member module_members[] = {
	MEMBER(NUMBER, module_record, file.major),
	MEMBER(NUMBER, module_record, file.minor),
	MEMBER(NUMBER, module_record, file.inode),
	MEMBER(NUMBER, module_record, fingerprint),
	MEMBER(FLAG, module_record, kernel),
	MEMBER(NUMBER, module_record, build_id),
	MEMBER(TEXT, module_record, path),
	MEMBER(NUMBER, module_record, since),
	{ .kind = MEMBER_END_OF_VERSION_1 },
	MEMBER(NUMBER, module_record, file.generation),
	MEMBER(NUMBER, module_record, offset),
	MEMBER(NUMBER, module_record, names_fingerprint),
	MEMBER(NUMBER, module_record, member_start),
	MEMBER(NUMBER, module_record, container_length),
	{ 0 },
};

_Static_assert(sizeof(struct build_id) == 33, "it is stored as it is in memory");

bool module_record_parse(const struct perf_event_header *record, struct module_record *out)
{
	return parse_members(record, module_members, out) &&
	       out->build_id.size <= BUILD_ID_MAX_SIZE;
}

const struct perf_event_header *module_record_build(struct record_buffer *buffer,
						    const struct module_record *module)
{
	return build_members(buffer, RECORD_MODULE, module_members, module);
}

static const struct record_member blob_members[] = {
	MEMBER(NUMBER, blob_record, kind),
	MEMBER(NUMBER, blob_record, key),
	MEMBER(NUMBER, blob_record, total_size),
	MEMBER(NUMBER, blob_record, offset),
	MEMBER(BYTES, blob_record, data),
	MEMBER(TEXT, blob_record, name),
	{ 0 },
};

static bool piece_fits(uint64_t position, size_t size, uint64_t total_size)
{
	return position <= total_size && size <= total_size - position;
}

bool blob_record_parse(const struct perf_event_header *record, struct blob_record *out)
{
	return parse_members(record, blob_members, out) &&
	       piece_fits(out->offset, out->data.size, out->total_size);
}

const struct perf_event_header *blob_record_build(struct record_buffer *buffer,
						  const struct blob_record *blob)
{
	return build_members(buffer, RECORD_BLOB, blob_members, blob);
}

static const struct record_member name_members[] = {
	MEMBER(NUMBER, name_record, time),
	MEMBER(NUMBER, name_record, kind),
	MEMBER(NUMBER, name_record, pid),
	MEMBER(NUMBER, name_record, key),
	MEMBER(NUMBER, name_record, size),
	MEMBER(TEXT, name_record, text),
	{ 0 },
};

bool name_record_parse(const struct perf_event_header *record, struct name_record *out)
{
	return parse_members(record, name_members, out);
}

const struct perf_event_header *name_record_build(struct record_buffer *buffer,
						  const struct name_record *name)
{
	return build_members(buffer, RECORD_NAME, name_members, name);
}

static const struct record_member clock_members[] = {
	MEMBER(NUMBER, clock_record, time),
	MEMBER(NUMBER, clock_record, monotonic),
	MEMBER(NUMBER, clock_record, realtime),
	{ 0 },
};

bool clock_record_parse(const struct perf_event_header *record, struct clock_record *out)
{
	return parse_members(record, clock_members, out);
}

const struct perf_event_header *clock_record_build(struct record_buffer *buffer,
						   const struct clock_record *clock)
{
	return build_members(buffer, RECORD_CLOCK, clock_members, clock);
}

const char *loss_cause_name(uint32_t cause)
{
	static const char *const names[LOSS_CAUSE_COUNT] = {
		"unknown",
		[LOSS_RING_FULL] = "ring_full",
		[LOSS_METADATA] = "metadata",
		[LOSS_OUTPUT_SLOW] = "output_slow",
		[LOSS_OUTPUT_FULL] = "output_full",
		[LOSS_WRITE_ERROR] = "write_error",
		[LOSS_HARDWARE] = "hardware",
		[LOSS_OVERWRITTEN] = "overwritten",
		[LOSS_MEMORY_FULL] = "memory_full",
		[LOSS_MALFORMED] = "malformed",
		[LOSS_TRACE_GAP] = "trace_gap",
		[LOSS_PRIVILEGED_EXEC] = "privileged_exec",
		[LOSS_UNTRACEABLE] = "untraceable",
	};

	return names[cause < LOSS_CAUSE_COUNT ? cause : 0];
}

static const struct record_member loss_members[] = {
	MEMBER(NUMBER, loss_record, time),
	MEMBER(NUMBER, loss_record, count),
	MEMBER(NUMBER, loss_record, cause),
	MEMBER(NUMBER, loss_record, cpu),
	{ 0 },
};

bool loss_record_parse(const struct perf_event_header *record, struct loss_record *out)
{
	struct cursor in = record_body(record);

	if (record->type == RECORD_LOSS)
		return parse_members(record, loss_members, out);
	*out = (struct loss_record){ .cause = LOSS_HARDWARE, .cpu = UINT32_MAX };
	if (record->type == PERF_RECORD_LOST) {
		out->cause = LOSS_RING_FULL;
		cursor_u64(&in); /* the event's id */
	}
	out->count = cursor_u64(&in);
	return !cursor_overran(&in) &&
	       (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES);
}

const struct perf_event_header *loss_record_build(struct record_buffer *buffer,
						  const struct loss_record *loss)
{
	return build_members(buffer, RECORD_LOSS, loss_members, loss);
}

static const struct record_member aux_members[] = {
	MEMBER(NUMBER, aux_record, offset),
	MEMBER(NUMBER, aux_record, reference),
	MEMBER(NUMBER, aux_record, total_size),
	MEMBER(NUMBER, aux_record, position),
	MEMBER(NUMBER, aux_record, stream),
	MEMBER(NUMBER, aux_record, tid),
	MEMBER(NUMBER, aux_record, cpu),
	MEMBER(BYTES, aux_record, data),
	{ 0 },
};

bool aux_record_parse(const struct perf_event_header *record, struct aux_record *out)
{
	return parse_members(record, aux_members, out) &&
	       piece_fits(out->position, out->data.size, out->total_size);
}

const struct perf_event_header *aux_record_build(struct record_buffer *buffer,
						 const struct aux_record *aux)
{
	return build_members(buffer, RECORD_AUX_DATA, aux_members, aux);
}

static const struct record_member trigger_members[] = {
	MEMBER(NUMBER, trigger_record, time),
	MEMBER(NUMBER, trigger_record, realtime),
	MEMBER(NUMBER, trigger_record, address),
	MEMBER(NUMBER, trigger_record, duration),
	MEMBER(NUMBER, trigger_record, pid),
	MEMBER(NUMBER, trigger_record, tid),
	MEMBER(NUMBER, trigger_record, signal),
	MEMBER(NUMBER, trigger_record, code),
	MEMBER(NUMBER, trigger_record, flags),
	MEMBER(NUMBER, trigger_record, kind),
	MEMBER(NUMBER, trigger_record, serial),
	MEMBER(NUMBER, trigger_record, others),
	MEMBER(NUMBER, trigger_record, dropped),
	MEMBER(TEXT, trigger_record, event),
	{ 0 },
};

bool trigger_record_parse(const struct perf_event_header *record, struct trigger_record *out)
{
	return parse_members(record, trigger_members, out);
}

const struct perf_event_header *trigger_record_build(struct record_buffer *buffer,
						     const struct trigger_record *trigger)
{
	return build_members(buffer, RECORD_TRIGGER, trigger_members, trigger);
}

static const struct record_member end_members[] = {
	MEMBER(NUMBER, end_record, time),
	MEMBER(TEXT, end_record, reason),
	{ 0 },
};

bool end_record_parse(const struct perf_event_header *record, struct end_record *out)
{
	return parse_members(record, end_members, out);
}

const struct perf_event_header *end_record_build(struct record_buffer *buffer,
						 const struct end_record *end)
{
	return build_members(buffer, RECORD_END, end_members, end);
}
