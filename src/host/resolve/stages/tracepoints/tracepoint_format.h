/*
 * Reads the raw data of a tracepoint's samples by the format that the stream carries. A stage that
 * wants a few fields looks them up once for each event, and then reads them from each sample:
 *
 *   format = tracepoint_format_load(catalog, event);
 *   pid = tracepoint_field_find(format, "next_pid");
 *   ...
 *   tracepoint_number(pid, sample->raw)
 */
#ifndef HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_FORMAT_H
#define HOST_RESOLVE_STAGES_TRACEPOINTS_TRACEPOINT_FORMAT_H

#include "host/resolve/model/resolved.h"

enum field_place {
	FIELD_FIXED,
	FIELD_LOCATED,	/* the field holds the data's offset and length */
	FIELD_RELATIVE, /* the same, with an offset that counts from the field's end */
};

struct tracepoint_field {
	char *name; /* a short array of numbers is a field for each element: "args[0]" */
	enum value_type type;
	enum field_place place;
	uint32_t offset;
	uint32_t size; /* 0 for the rest of the data */
	bool big_endian;
};

struct tracepoint_format {
	const char *system;
	const char *name;
	bool big_endian;
	VECTOR(struct tracepoint_field) fields; /* without the common_ ones */
	struct tep_event *parsed;		/* libtraceevent's, with a handle of its own */
};

/* NULL for an event that is no tracepoint, or whose format is missing or malformed. */
struct tracepoint_format *tracepoint_format_load(const struct catalog *catalog,
						 const struct stream_event *event);
void tracepoint_format_free(struct tracepoint_format *format);

/* NULL if there is no such field, or no format. */
const struct tracepoint_field *tracepoint_field_find(const struct tracepoint_format *format,
						     const char *name);

/* VALUE_NULL for a NULL field or one that lies outside `raw`. A signed number is extended. */
struct value tracepoint_value(const struct tracepoint_field *field, struct bytes raw);

static inline uint64_t tracepoint_number(const struct tracepoint_field *field, struct bytes raw)
{
	return tracepoint_value(field, raw).number;
}

#endif
