#include "host/input/segments/segment_source.h"

#include "host/input/segments/segment_pool.h"
#include "read/chunk_reader.h"
#include "read/recording.h"

struct segment_source {
	struct source source;
	struct source *inner; /* which owns `chunks` */
	struct chunk_reader *chunks;
	struct segment_pool *pool;
	bool is_before_gap; /* or before the end */
	struct cursor unread;
};

static void read_ahead(struct segment_source *reader)
{
	struct chunk chunk;

	while (!reader->is_before_gap && segment_pool_wants_more(reader->pool)) {
		reader->is_before_gap = !chunk_reader_ahead(reader->chunks, &chunk);
		if (!reader->is_before_gap)
			segment_pool_feed(reader->pool, &chunk);
	}
}

static struct bytes next_records(struct segment_source *reader)
{
	for (;;) {
		struct chunk chunk;

		read_ahead(reader);

		struct bytes records = segment_pool_next(reader->pool);

		if (records.size || reader->chunks->pass == PASS_DONE)
			return records;
		reader->is_before_gap = !chunk_reader_next(reader->chunks, &chunk);
		segment_pool_feed(reader->pool, reader->is_before_gap ? NULL : &chunk);
	}
}

static int segment_source_next(struct source *source, const struct perf_event_header **record,
			       struct error *err)
{
	struct segment_source *reader = CONTAINER_OF(source, struct segment_source, source);

	if (!reader->unread.left) {
		struct bytes records = next_records(reader);

		reader->unread = cursor_over(records.data, records.size);
	}
	*record = record_take(&reader->unread);
	return chunk_reader_report(reader->chunks, source, *record,
				   segment_pool_unreadable_bytes(reader->pool), err);
}

static void segment_source_close(struct source *source)
{
	struct segment_source *reader = CONTAINER_OF(source, struct segment_source, source);

	segment_pool_destroy(reader->pool);
	reader->inner->close(reader->inner);
	free(reader);
}

struct source *segment_source_over(struct source *source)
{
	struct chunk_reader *chunks = recording_source_chunks(source);

	/* To read ahead in a pipe would hold back what has come, until more does. */
	if (!chunks || !input_can_rewind(chunks->input))
		return source;

	struct segment_source *reader = HEAP_NEW(struct segment_source);

	*reader = (struct segment_source){
		.source = *source, .inner = source, .chunks = chunks, .pool = segment_pool_create()
	};
	reader->source.next = segment_source_next;
	reader->source.close = segment_source_close;
	reader->source.gives_changes = true;
	return &reader->source;
}
