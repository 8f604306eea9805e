#include "host/resolve/stages/tracepoints/tracepoint_order.h"

#include <netinet/in.h>
#include <traceevent/event-parse.h>

#include "format/byte_order.h"

/* The library leaves the size out for the longs of an array that has no fixed length. */
static size_t element_size(const struct tep_format_field *field)
{
	if (!(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)))
		return (size_t)field->size;
	if ((field->flags & TEP_FIELD_IS_DYNAMIC) && field->type &&
	    (strstr(field->type, "unsigned long[") || strstr(field->type, "cpumask_t")))
		return (size_t)tep_get_long_size(field->event->tep);
	return field->elementsize;
}

/* A format declares a struct sockaddr as bytes. Its first member is the family. */
static bool is_socket_address(const struct tep_event *event, const uint8_t *data, size_t size)
{
	return size >= sizeof(struct sockaddr_in) && !data[0] &&
	       (data[1] == AF_INET || data[1] == AF_INET6) &&
	       strstr(event->print_fmt.format, "%pIS");
}

static void swap_field(const struct tep_format_field *field, uint8_t *data, size_t data_size)
{
	size_t offset = (size_t)field->offset, size = (size_t)field->size;
	size_t element = element_size(field);

	if (offset > data_size || size > data_size - offset)
		return;
	if ((field->flags & TEP_FIELD_IS_DYNAMIC) && size == sizeof(uint32_t)) {
		uint64_t place = number_load(data + offset, size, true);

		words_swap(data + offset, size, size);
		offset = (field->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0) +
			 (place & UINT16_MAX);
		size = place >> 16;
	} else if (!size) {
		size = data_size - offset;
	}
	if (offset > data_size || size > data_size - offset)
		return;
	if (element == 2 || element == 4 || element == 8)
		words_swap(data + offset, size, element);
	else if (is_socket_address(field->event, data + offset, size))
		words_swap(data + offset, sizeof(sa_family_t), sizeof(sa_family_t));
}

void tracepoint_make_little_endian(const struct tep_event *event, uint8_t *data, size_t size)
{
	const struct tep_format_field *lists[] = { event->format.common_fields,
						   event->format.fields };

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		for (const struct tep_format_field *field = lists[i]; field; field = field->next)
			swap_field(field, data, size);
	}
}
