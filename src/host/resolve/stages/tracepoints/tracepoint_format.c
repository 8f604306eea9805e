#include "host/resolve/stages/tracepoints/tracepoint_format.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "base/text.h"
#include "host/input/perfdata/perf_data.h"

#define LARGEST_FORMAT (256 * KIB)
#define LONGEST_LISTED_ARRAY 16
#define PARSE_SECONDS 2

/*
 * libtraceevent hands conversions to the host's printf. musl's refuses the kernel's "%Lu", and a
 * 32-bit kernel's "%ld" would lose its sign.
 */
static char *with_host_lengths(const struct stream_blob *blob, int word_size, size_t *size)
{
	const char *given = (const char *)blob->data.items;
	char *text = heap_zeroed(blob->data.count + 1, 2);
	bool in_conversion = false;

	*size = 0;
	for (size_t i = 0; i < blob->data.count; i++) {
		char letter = given[i];
		bool is_length =
			in_conversion && i + 1 < blob->data.count && strchr("diouxX", given[i + 1]);

		if (is_length && letter == 'L')
			letter = text[(*size)++] = 'l';
		else if (is_length && word_size == 4 && (letter == 'l' || letter == 'z'))
			continue;
		text[(*size)++] = letter;
		in_conversion =
			in_conversion ? strchr("#-.*0123456789", letter) != NULL : letter == '%';
	}
	return text;
}

static struct tep_event *parse(const struct stream_blob *blob, int word_size)
{
	struct tep_handle *handle = tep_alloc();
	struct tep_event *event = NULL;

	if (!handle)
		return NULL;
	tep_set_long_size(handle, word_size);
	/* tracepoint_print() turns its copy of a big-endian sample around. */
	tep_set_file_bigendian(handle, TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(handle, TEP_LITTLE_ENDIAN);

	size_t size;
	char *text = with_host_lengths(blob, word_size, &size);

	/* The "ftrace" system's name would make the library take formats from the samples. */
	tep_parse_format(handle, &event, text, size,
			 text_equal(blob->name, "ftrace") ? "tracer" : blob->name);
	free(text);
	if (!event)
		tep_free(handle);
	return event;
}

/*
 * libtraceevent trusts its input, so a child process first tries whether it survives this format.
 */
static bool parses_safely(const struct stream_blob *blob, int word_size)
{
	int verdict[2];
	char survived = 0;

	if (pipe(verdict))
		return false;

	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		setrlimit(RLIMIT_CPU, &(struct rlimit){ PARSE_SECONDS, PARSE_SECONDS });
		close(STDERR_FILENO);

		struct tep_event *event = parse(blob, word_size);

		if (event)
			tep_free(event->tep);
		_exit(write(verdict[1], "y", 1) != 1);
	}
	close(verdict[1]);
	while (read(verdict[0], &survived, 1) < 0 && errno == EINTR)
		continue;
	close(verdict[0]);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	return survived;
}

static bool is_number_size(uint32_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static void add_field(struct tracepoint_format *format, const char *name,
		      struct tracepoint_field field)
{
	field.name = heap_text(name);
	*VECTOR_ADD(&format->fields) = field;
}

static void add_elements(struct tracepoint_format *format, const struct tep_format_field *array,
			 struct tracepoint_field element)
{
	char name[128];

	element.size = array->elementsize;
	for (unsigned i = 0; i < array->arraylen; i++, element.offset += element.size) {
		text_format(name, sizeof(name), "%s[%u]", array->name, i);
		add_field(format, name, element);
	}
}

static void describe_field(struct tracepoint_format *format, const struct tep_format_field *source)
{
	unsigned long flags = source->flags;
	struct tracepoint_field field = {
		.type = flags & TEP_FIELD_IS_POINTER  ? VALUE_HEX
			: flags & TEP_FIELD_IS_SIGNED ? VALUE_SIGNED
						      : VALUE_UNSIGNED,
		.place = flags & TEP_FIELD_IS_RELATIVE	? FIELD_RELATIVE
			 : flags & TEP_FIELD_IS_DYNAMIC ? FIELD_LOCATED
							: FIELD_FIXED,
		.offset = (uint32_t)source->offset,
		.size = (uint32_t)source->size,
		.big_endian = format->big_endian,
	};
	bool array = (flags & TEP_FIELD_IS_ARRAY) || field.place != FIELD_FIXED || !field.size;

	if (array && field.place == FIELD_FIXED && source->elementsize > 1 &&
	    is_number_size(source->elementsize) && source->arraylen <= LONGEST_LISTED_ARRAY &&
	    field.size && source->arraylen * source->elementsize == field.size) {
		add_elements(format, source, field);
		return;
	}
	if (array && !(flags & TEP_FIELD_IS_POINTER) && strstr(source->type, "char") &&
	    !strstr(source->type, "unsigned"))
		field.type = VALUE_TEXT;
	else if (array || !is_number_size(field.size))
		field.type = VALUE_BYTES;
	add_field(format, source->name, field);
}

struct tracepoint_format *tracepoint_format_load(const struct catalog *catalog,
						 const struct stream_event *event)
{
	const struct stream_blob *blob =
		catalog_blob(catalog, BLOB_TRACE_FORMAT, event->attr.config, NULL);
	int word_size = tracing_long_size(catalog);

	tep_set_loglevel(TEP_LOG_NONE);
	if (event->attr.type != PERF_TYPE_TRACEPOINT || !blob ||
	    blob->data.count > LARGEST_FORMAT || !parses_safely(blob, word_size))
		return NULL;

	struct tep_event *parsed = parse(blob, word_size);

	if (!parsed)
		return NULL;

	struct tracepoint_format *format = HEAP_NEW(struct tracepoint_format);

	*format = (struct tracepoint_format){ blob->name, parsed->name, catalog->big_endian,
					      .parsed = parsed };
	for (const struct tep_format_field *field = parsed->format.fields; field;
	     field = field->next)
		if (field->name && field->type)
			describe_field(format, field);
	return format;
}

void tracepoint_format_free(struct tracepoint_format *format)
{
	if (!format)
		return;
	for (size_t i = 0; i < format->fields.count; i++)
		free(format->fields.items[i].name);
	free(format->fields.items);
	tep_free(format->parsed->tep);
	free(format);
}

const struct tracepoint_field *tracepoint_field_find(const struct tracepoint_format *format,
						     const char *name)
{
	for (size_t i = 0; format && i < format->fields.count; i++)
		if (text_equal(format->fields.items[i].name, name))
			return &format->fields.items[i];
	return NULL;
}

/* Leaves `in` overrun if the data is not all there. */
static struct bytes locate(const struct tracepoint_field *field, struct cursor *in)
{
	struct cursor whole = *in;

	cursor_take(in, field->offset);
	if (field->place == FIELD_FIXED)
		return field->size ? cursor_bytes(in, field->size) : cursor_rest(in);

	uint32_t place = cursor_u32(in);

	if (field->place == FIELD_LOCATED && !cursor_overran(in))
		*in = whole;
	cursor_take(in, place & UINT16_MAX);
	return cursor_bytes(in, place >> 16);
}

struct value tracepoint_value(const struct tracepoint_field *field, struct bytes raw)
{
	if (!field)
		return (struct value){ 0 };

	struct cursor in = cursor_in_order(raw.data, raw.size, field->big_endian);
	struct value value = { field->name, field->type, 0, locate(field, &in) };

	if (cursor_overran(&in))
		return (struct value){ .name = field->name };
	if (value.type == VALUE_TEXT && value.bytes.size)
		value.bytes.size = strnlen((const char *)value.bytes.data, value.bytes.size);
	if (value.type == VALUE_TEXT || value.type == VALUE_BYTES)
		return value;
	value.number = number_load(value.bytes.data, value.bytes.size, field->big_endian);
	if (value.type == VALUE_SIGNED) {
		uint64_t sign = bit(8 * field->size - 1);

		value.number = (value.number ^ sign) - sign;
	}
	return value;
}
