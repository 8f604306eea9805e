#include "format/container/unpacker.h"
#include "read/chunk_reader.h"
#include "read/recording.h"

struct recording_source {
	struct source source;
	struct unpacker *unpacker;
	struct chunk_reader chunks;
};

static int recording_next(struct source *source, const struct perf_event_header **record,
			  struct error *err)
{
	struct recording_source *reader = CONTAINER_OF(source, struct recording_source, source);
	struct chunk chunk;

	while (!(*record = unpacker_next(reader->unpacker)) && reader->chunks.pass != PASS_DONE)
		unpacker_feed(reader->unpacker,
			      chunk_reader_next(&reader->chunks, &chunk) ? &chunk : NULL);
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
