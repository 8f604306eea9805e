#include "format/byte_order.h"
#include "format/container/unpacker.h"
#include "read/catalog.h"
#include "read/chunk_reader.h"
#include "read/recording.h"

struct recording_source {
	struct source source;
	struct unpacker *unpacker;
	struct chunk_reader chunks;
	struct catalog events; /* only on a big-endian machine, for the layouts of records */
};

static void swap_stored(struct catalog *events, struct perf_event_header *record)
{
	const struct stream_event *event = events->first;

	/* Events may differ in layout only if each record has its id at one end. */
	if (event && event->layout.sample_type & PERF_SAMPLE_IDENTIFIER &&
	    record->type < RECORD_FIRST_SYNTHETIC && record->size >= 2 * sizeof(uint64_t)) {
		size_t at = record->type == PERF_RECORD_SAMPLE ? sizeof(*record)
							       : record->size - sizeof(uint64_t);
		const struct stream_event *own = catalog_event_by_id(
			events, number_load((char *)record + at, sizeof(uint64_t), false));

		event = own ? own : event;
	}
	record_swap_body(record, event ? &event->layout : NULL, SWAP_TO_NATIVE);
	catalog_see_but_blobs(events, record);
}

static int recording_next(struct source *source, const struct perf_event_header **record,
			  struct error *err)
{
	struct recording_source *reader = CONTAINER_OF(source, struct recording_source, source);
	struct chunk chunk;

	while (!(*record = unpacker_next(reader->unpacker)) && reader->chunks.pass != PASS_DONE)
		unpacker_feed(reader->unpacker,
			      chunk_reader_next(&reader->chunks, &chunk) ? &chunk : NULL);
	if (NATIVE_BIG_ENDIAN && *record && unpacker_took_stored(reader->unpacker, *record))
		swap_stored(&reader->events, (void *)(uintptr_t)*record);
	if (unpacker_lacks_coder(reader->unpacker))
		return fail_left_out(err, "dense");
	return chunk_reader_report(&reader->chunks, source, *record,
				   unpacker_unreadable_bytes(reader->unpacker), err);
}

static void recording_close(struct source *source)
{
	struct recording_source *reader = CONTAINER_OF(source, struct recording_source, source);

	chunk_reader_close(&reader->chunks);
	unpacker_free(reader->unpacker);
	if (NATIVE_BIG_ENDIAN)
		catalog_free(&reader->events);
	free(reader);
}

struct source *recording_source_open(struct input *input, const struct opening_filters *filters,
				     const struct notifier *notifier, struct error *err)
{
	struct recording_source *reader;
	struct preamble preamble;

	input = opening_find(input, filters, &preamble, notifier, err);
	if (!input)
		return NULL;
	reader = HEAP_NEW(struct recording_source);
	reader->source = (struct source){ .next = recording_next,
					  .close = recording_close,
					  .kind = "perflet",
					  .version = preamble.version,
					  .size = input->seekable ? input->size : 0 };
	reader->unpacker = unpacker_create(NULL);
	input->owner = &reader->source;
	chunk_reader_start(&reader->chunks, input, &preamble, notifier);
	return &reader->source;
}

struct chunk_reader *recording_source_chunks(struct source *source)
{
	return source->next == recording_next
		       ? &CONTAINER_OF(source, struct recording_source, source)->chunks
		       : NULL;
}
