#include <sys/auxv.h>

#include "base/clock.h"
#include "format/encoder.h"
#include "format/packer.h"
#include "read/catalog.h"
#include "read/recording.h"

#define ENCODER_MEMORY (2 * MIB)

/* With no clock to go by, a segment ends after about four seconds' worth of samples of two CPUs. */
#define SEGMENT_SAMPLES 8000

struct recording_sink {
	struct sink sink;
	struct chunk_sink chunks;
	struct printer *out;
	struct arena arena;
	struct encoder *encoder;
	struct packer *packer;
	struct catalog catalog;
	uint8_t *batch;
	uint32_t segment_samples;
};

static int print_chunk(struct chunk_sink *chunks, struct bytes chunk, struct error *err)
{
	struct printer *out = CONTAINER_OF(chunks, struct recording_sink, chunks)->out;

	print_bytes(out, chunk.data, chunk.size);
	return printer_finish(out, err);
}

static int write_batch(struct recording_sink *writer, struct error *err)
{
	struct bytes batch = { writer->batch, encoder_batch_size(writer->encoder) };

	if (!batch.size)
		return 0;
	encoder_seal(writer->encoder, writer->batch);
	writer->segment_samples += batch_sample_count(batch);
	if (writer->segment_samples >= SEGMENT_SAMPLES) {
		writer->segment_samples = 0;
		encoder_start_segment(writer->encoder);
	}
	return packer_write_batch(writer->packer, batch, &writer->chunks, err);
}

/* A sample of no known event is not coded, but stored as it is like any other record. */
static enum encoder_result encode(struct recording_sink *writer,
				  const struct perf_event_header *record)
{
	const struct stream_event *event = NULL;
	struct sample sample;

	if (record->type == PERF_RECORD_SAMPLE && record->size % 8 == 0)
		event = catalog_parse_sample(&writer->catalog, record, &sample);
	if (event)
		return encoder_put_sample(writer->encoder, event->index, &event->layout, &sample);
	return encoder_put_record(writer->encoder, record);
}

static int recording_put(struct sink *sink, const struct perf_event_header *record,
			 struct error *err)
{
	struct recording_sink *writer = CONTAINER_OF(sink, struct recording_sink, sink);
	enum encoder_result result;

	if (record->type != RECORD_BLOB)
		catalog_see(&writer->catalog, record);
	encoder_set_arch(writer->encoder, writer->catalog.arch);
	while ((result = encode(writer, record)) == ENCODER_FULL) {
		if (write_batch(writer, err))
			return -1;
	}
	return result == ENCODER_ADDED ? 0 : fail(err, "a record is malformed");
}

static void free_writer(struct recording_sink *writer)
{
	catalog_free(&writer->catalog);
	arena_unmap(&writer->arena);
	free(writer);
}

static int recording_finish(struct sink *sink, struct error *err)
{
	struct recording_sink *writer = CONTAINER_OF(sink, struct recording_sink, sink);
	int status = write_batch(writer, err);

	free_writer(writer);
	return status;
}

static uint64_t random_id(void)
{
	const void *random = (const void *)(uintptr_t)getauxval(AT_RANDOM);
	uint64_t id = 0;

	/* The C library uses the first 8 of these 16 bytes for its stack protector. */
	if (random)
		memcpy(&id, (const uint8_t *)random + sizeof(id), sizeof(id));
	return hash_u64(id ^ clock_read(CLOCK_REALTIME));
}

struct sink *recording_sink_open(struct printer *out, struct error *err)
{
	const struct encoder_plan plan = { .memory = ENCODER_MEMORY, .dump_size = RECORD_MAX_SIZE };
	struct recording_sink *writer = HEAP_NEW(struct recording_sink);

	if (arena_map(&writer->arena,
		      ENCODER_MEMORY + packer_memory(ENCODER_MAX_BATCH) + ENCODER_MAX_BATCH, err)) {
		free(writer);
		return NULL;
	}
	writer->sink = (struct sink){ .put = recording_put, .finish = recording_finish };
	writer->chunks.write = print_chunk;
	writer->out = out;
	writer->encoder = encoder_create(&writer->arena, &plan);
	writer->packer = packer_create(&writer->arena, ENCODER_MAX_BATCH, random_id());
	writer->batch = arena_take(&writer->arena, ENCODER_MAX_BATCH);
	if (packer_begin(writer->packer, &writer->chunks, err)) {
		free_writer(writer);
		return NULL;
	}
	return &writer->sink;
}
