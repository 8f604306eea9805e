/* Each member of a sample is a varint of the bits in which it differs from the sample before. */
#include "host/output/firefox/sample_list.h"

#include "base/builder.h"

#define LARGEST_PACKED 40 /* four varints */

void sample_list_add(struct sample_list *list, struct firefox_sample sample)
{
	VECTOR_RESERVE(&list->packed, list->packed.count + LARGEST_PACKED);

	struct builder out = builder_over(list->packed.items + list->packed.count, LARGEST_PACKED);

	builder_varint(&out, sample.time ^ list->last.time);
	builder_varint(&out, sample.duration ^ list->last.duration);
	builder_varint(&out, sample.period ^ list->last.period);
	builder_varint(&out, sample.stack ^ list->last.stack);
	list->packed.count += out.size;
	list->count++;
	list->last = sample;
}

struct firefox_sample sample_reader_next(struct sample_reader *reader)
{
	reader->last.time ^= cursor_varint(&reader->in);
	reader->last.duration ^= cursor_varint(&reader->in);
	reader->last.period ^= cursor_varint(&reader->in);
	reader->last.stack ^= cursor_varint(&reader->in);
	return reader->last;
}
