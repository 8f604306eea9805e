#include "device/kernel/tracepoints/traced.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Being able to read tracefs is not enough. Closing a tracepoint is slow, so root skips this. */
static int try_in_kernel(const struct event_spec *spec, struct error *err)
{
	struct event_spec trial = *spec;

	trial.settings = SET_PRIVILEGE;

	int fd = event_open(&(struct event_opener){ 0 }, &trial,
			    &(struct event_place){ 0, -1, -1, false }, err);

	return fd < 0 ? -1 : close(fd);
}

struct event_spec *traced_add(struct recorder *recorder, const char *name, const char *fetch,
			      uint32_t roles, struct error *err)
{
	struct event_list *list = &recorder->events;
	struct event_spec *spec = &list->events[list->count];

	if (event_list_parse_with_fetches(list, name, &fetch, fetch != NULL, NULL, err) < 0)
		return NULL;
	spec->roles = roles;
	if (!geteuid() || fetch || !spec->tracepoint[0] || try_in_kernel(spec, err) == 0)
		return spec;
	list->count--;
	return NULL;
}

struct raw_field raw_field_find(const struct recorder *recorder, const struct event_spec *spec,
				const char *declarator)
{
	char path[EVENT_NAME_SIZE];
	char format[2048] = "";

	text_format(path, sizeof(path), "events/%s/format", spec->tracepoint);
	file_read_text(recorder->events.tracefs, path, format, sizeof(format));

	const char *line = strstr(format, declarator);
	const char *offset = line ? strstr(line, "offset:") : NULL;
	const char *size = line ? strstr(line, "size:") : NULL;

	if (!offset || !size)
		return (struct raw_field){ 0 };
	return (struct raw_field){ (uint8_t)strtoul(offset + strlen("offset:"), NULL, 10),
				   (uint8_t)strtoul(size + strlen("size:"), NULL, 10) };
}

uint64_t raw_field_read(struct raw_field field, unsigned index, const struct sample *sample)
{
	size_t offset = field.offset + (size_t)index * field.size;
	uint64_t value = 0;

	if (field.size <= sizeof(value) && offset + field.size <= sample->raw.size)
		memcpy(&value, sample->raw.data + offset, field.size);
	return value;
}
