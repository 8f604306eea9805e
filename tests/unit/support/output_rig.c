#include "output_rig.h"

#include <setjmp.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/text.h"
#include "read/recording.h"

#undef fail
#include <cmocka.h>

#define QUEUE_SIZE (256 * KIB) /* beyond the least */

static const struct sample_layout layout = {
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STACK_USER,
};

static void fill_with_noise(uint64_t seed, uint8_t *out, size_t size)
{
	for (size_t i = 0; i < size; i++)
		out[i] = (uint8_t)(hash_u64(hash_u64(seed << 20 | i)) >> 40);
}

static int write_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct output_rig *rig = CONTAINER_OF(sink, struct output_rig, destination.chunks);

	pthread_mutex_lock(&rig->gate);
	pthread_mutex_unlock(&rig->gate);
	if (rig->fail_at && rig->file.count + chunk.size > rig->fail_at) {
		rig->fail_at = 0;
		return fail_errno(err, rig->fail_with, "cannot write");
	}
	VECTOR_RESERVE(&rig->file, rig->file.count + chunk.size);
	memcpy(rig->file.items + rig->file.count, chunk.data, chunk.size);
	rig->file.count += chunk.size;
	return 0;
}

static struct output_rig *rig_of(const void *context)
{
	return (struct output_rig *)(uintptr_t)context;
}

static void receive(const void *context, struct writer_turn *turn, size_t addressee,
		    const void *message)
{
	struct output_rig *rig = rig_of(context);
	char text[1024] = "";

	*VECTOR_ADD(&rig->log) = addressee == 3 ? *(const char *)message : '?';
	if (*(const char *)message == '!')
		turn_hurry(turn);
	fill_with_noise(++rig->writer_random, (uint8_t *)text, rig->name_bytes);
	for (size_t i = 0; i < rig->name_bytes; i++)
		text[i] |= 1;
	rig->names_with_room += turn_facts(turn).room > 0;
	rig->names_overdrawn += turn_facts(turn).overdrawn;
	if (rig->name_bytes)
		turn_put_name(turn, &(struct name_record){ .kind = NAME_MARKER, .text = text });
}

static void forget(const void *context, struct writer_turn *turn)
{
	(void)turn;
	*VECTOR_ADD(&rig_of(context)->log) = 'C';
}

static void supplement(const void *context, struct writer_turn *turn)
{
	const struct turn_facts facts = turn_facts(turn);

	if (facts.batch.size || facts.hurried)
		*VECTOR_ADD(&rig_of(context)->log) = facts.hurried ? 'H' : 'B';
}

struct output_rig *rig_create(void)
{
	struct output_rig *rig = HEAP_NEW(struct output_rig);

	pthread_mutex_init(&rig->gate, NULL);
	rig->destination.chunks.write = write_chunk;
	rig->setup = (struct writer_setup){ .destination = &rig->destination,
					    .context = rig,
					    .receive = receive,
					    .forget = forget,
					    .supplement = supplement };
	return rig;
}

void rig_start(struct output_rig *rig)
{
	const struct encoder_plan plan = { .memory = encoder_least_memory(&(struct encoder_plan){
						   .dump_size = RIG_DUMP_SIZE }),
					   .dump_size = RIG_DUMP_SIZE };
	struct error err;

	assert_int_equal(
		arena_map(&rig->arena, plan.memory + writer_least_memory() + QUEUE_SIZE, &err), 0);

	struct encoder *encoder = encoder_create(&rig->arena, &plan);

	rig->writer = writer_create(&rig->arena);
	assert_non_null(rig->writer);
	feed_start(&rig->feed, encoder, rig->writer, rig->destination.live);
	assert_int_equal(writer_start(rig->writer, &rig->setup, &err), 0);
}

void rig_free(struct output_rig *rig)
{
	arena_unmap(&rig->arena);
	free(rig->file.items);
	free(rig->log.items);
	free(rig);
}

void rig_put_sample(struct output_rig *rig, size_t dump_size)
{
	static uint8_t dump[RECORD_MAX_SIZE];
	struct sample sample = { .type = layout.sample_type,
				 .time = ++rig->offered,
				 .stack_room = dump_size,
				 .stack = { dump, dump_size } };

	fill_with_noise(sample.time, dump, dump_size);
	feed_put_sample(&rig->feed, 0, &layout, &sample);
}

bool rig_put_mapping(struct output_rig *rig)
{
	static struct record_buffer buffer;
	const struct mmap_record mapping = { .start = ++rig->random << 12,
					     .size = 1,
					     .path = "/app" };

	return feed_put_record(&rig->feed, mmap_record_build(&buffer, &mapping, &layout,
							     &(struct record_origin){ 0 }));
}

bool rig_post(struct output_rig *rig, char message)
{
	return feed_post(&rig->feed, 3, &message, 1);
}

void rig_settle(struct output_rig *rig)
{
	while (!feed_flush(&rig->feed) || feed_queued(&rig->feed))
		clock_sleep(MILLISECOND);
}

static long give(struct input *input, void *out, size_t size)
{
	struct bytes *rest = input->context;

	size = min_u64(size, rest->size);
	memcpy(out, rest->data, size);
	*rest = (struct bytes){ rest->data + size, rest->size - size };
	return (long)size;
}

static void check_sample(const struct perf_event_header *record, uint64_t *last_time,
			 struct rig_reading *reading)
{
	static uint8_t dump[RECORD_MAX_SIZE];
	struct sample sample;

	assert_true(sample_parse(&layout, record, &sample));
	assert_true(sample.time > *last_time);
	*last_time = sample.time;
	fill_with_noise(sample.time, dump, sample.stack.size);
	assert_memory_equal(dump, sample.stack.data, sample.stack.size);
	reading->shortest_dump = min_u64(reading->shortest_dump, sample.stack.size);
	reading->samples++;
}

struct rig_reading rig_finish(struct output_rig *rig)
{
	struct rig_reading reading = { .shortest_dump = SIZE_MAX };
	const struct perf_event_header *record;
	uint64_t last_time = 0;
	struct loss_record loss;
	struct end_record end;
	struct error err;

	rig_settle(rig);
	rig->totals = *writer_finish(rig->writer, &(struct end_record){ 0, END_SIGNAL });
	*VECTOR_ADD(&rig->log) = '\0';

	struct bytes rest = { rig->file.items, rig->file.count };
	struct source *source =
		recording_source_open(input_create("rig", give, NULL, &rest), NULL, NULL, &err);

	assert_non_null(source);
	while (source->next(source, &record, &err) > 0) {
		if (record->type == PERF_RECORD_SAMPLE)
			check_sample(record, &last_time, &reading);
		else if (record->type == RECORD_END && end_record_parse(record, &end))
			text_copy(reading.end_reason, sizeof(reading.end_reason), end.reason);
		else if (loss_record_parse(record, &loss))
			reading.lost[loss.cause] += loss.count;
		reading.mappings += record->type == PERF_RECORD_MMAP2;
		reading.names += record->type == RECORD_NAME;
	}
	reading.damaged_bytes = source->damaged_bytes;
	source->close(source);
	return reading;
}
