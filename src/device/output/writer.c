#include "device/output/writer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "format/container/armor.h"
#include "format/encoder.h"

/* Its large frames are buffers that stay nearly empty, so few of these pages are ever resident. */
#define STACK_SIZE (128 * KIB)
#define SUPPLEMENTS_SIZE (BLOB_PIECE_SIZE + 8 * KIB)
#define ENDING_RESERVE 640 /* under a size limit, for the last chunk */
/* Samples need room for the largest batch, and find it here while a full one is being written. */
#define LEAST_QUEUE (ENCODER_MAX_BATCH + 64 * KIB)

struct writer_turn {
	struct bytes batch;
	bool last;
	bool hurried;
	struct sink sink;
	struct builder supplements; /* records that wait to be written as one chunk */
	struct record_buffer *buffer;
};

struct writer {
	struct writer_setup setup;
	struct staging queue;
	struct writer_gauges gauges;
	sem_t wake;
	atomic_bool finishing;
	atomic_bool stopped;

	/* The drain thread's. */
	pthread_t thread;
	bool running;

	/* The writer thread's, until it has been joined. */
	struct writer_turn turn;
	struct writer_totals totals;
	uint64_t unreported[LOSS_CAUSE_COUNT]; /* losses that no written record tells of */

	struct packer *packer;
	struct chunk_sink counted;
	struct armor armor;

	struct error failure; /* set before `stopped`, and never changed */
};

static struct writer *writer_of(const struct writer_turn *turn)
{
	return CONTAINER_OF(turn, struct writer, turn);
}

static void stop(struct writer *writer, const struct error *why)
{
	if (writer->stopped)
		return;
	writer->failure = *why;
	writer->stopped = true;
}

static void publish_room(struct writer *writer)
{
	uint64_t limit = writer->setup.size_limit;
	uint64_t used = min_u64(writer->totals.bytes + ENDING_RESERVE, limit);

	writer->gauges.room = limit ? min_u64(limit - used, SIZE_MAX) : SIZE_MAX;
}

static int write_counted(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct writer *writer = CONTAINER_OF(sink, struct writer, counted);
	struct destination *destination = writer->setup.destination;
	size_t size = destination->armored ? armor_size(chunk.size) : chunk.size;

	if (size > writer->gauges.room && !destination->ending)
		return fail_errno(err, EFBIG,
				  "the recording has reached its size limit\nraise --max-size");
	if (destination->armored ? armor_write(&writer->armor, chunk, &destination->chunks, err) < 0
				 : destination->chunks.write(&destination->chunks, chunk, err) < 0)
		return -1;
	writer->totals.bytes += size;
	writer->gauges.written += size;
	publish_room(writer);
	return 0;
}

static void write_waiting_records(struct writer *writer, enum packed_records kind)
{
	struct builder *waiting = &writer->turn.supplements;
	struct error err;

	if (packer_write_records(writer->packer, kind,
				 (struct bytes){ waiting->data, waiting->size }, &writer->counted,
				 &err) < 0)
		stop(writer, &err);
}

/* After a size limit was hit, the names for what was written may still fit. */
static void flush_supplements(struct writer *writer)
{
	uint64_t before = writer->totals.bytes;

	if (!writer->turn.supplements.size)
		return;
	if (!writer_failed(writer))
		write_waiting_records(writer, PACKED_SUPPLEMENT);
	writer->turn.supplements.size = 0;
	writer->gauges.recent_supplements += writer->totals.bytes - before;
	writer->gauges.supplements += writer->totals.bytes - before;
}

static int put_supplement(struct sink *sink, const struct perf_event_header *record,
			  struct error *err)
{
	struct writer_turn *turn = CONTAINER_OF(sink, struct writer_turn, sink);

	if (record->size > turn->supplements.capacity)
		return fail(err, "a supplement record is too large");
	if (record->size > turn->supplements.capacity - turn->supplements.size)
		flush_supplements(writer_of(turn));
	builder_put(&turn->supplements, record, record->size);
	return 0;
}

struct turn_facts turn_facts(const struct writer_turn *turn)
{
	const struct writer *writer = writer_of(turn);
	uint64_t limit = writer->setup.supplement_limit, used = writer->gauges.recent_supplements;

	return (struct turn_facts){
		.batch = turn->batch,
		.last = turn->last,
		.hurried = turn->hurried,
		.live = writer->setup.destination->live,
		.withheld = writer->setup.destination->withheld,
		.size_room = writer->gauges.room,
		.room = min_u64(writer->gauges.room,
				limit ? limit - min_u64(used, limit) : UINT64_MAX),
		.overdrawn = limit && used > limit + limit / 2,
		.totals = &writer->totals,
	};
}

const struct perf_event_header *turn_next_metadata(const struct writer_turn *turn, size_t *position)
{
	return turn->batch.size ? batch_next_metadata(turn->batch, position) : NULL;
}

struct record_buffer *turn_buffer(struct writer_turn *turn)
{
	return turn->buffer;
}

struct sink *turn_sink(struct writer_turn *turn)
{
	return &turn->sink;
}

void turn_put(struct writer_turn *turn, const struct perf_event_header *record)
{
	struct error ignored;

	sink_put(&turn->sink, record, &ignored);
}

void turn_put_name(struct writer_turn *turn, const struct name_record *name)
{
	turn_put(turn, name_record_build(turn->buffer, name));
}

void turn_call_again(struct writer_turn *turn)
{
	writer_of(turn)->gauges.has_work = true;
}

void turn_hurry(struct writer_turn *turn)
{
	turn->hurried = true;
}

static void take_turn(struct writer *writer, struct bytes batch)
{
	writer->turn.batch = batch;
	writer->gauges.has_work = false;
	writer->setup.supplement(writer->setup.context, &writer->turn);
	writer->turn.batch = (struct bytes){ 0 };
	flush_supplements(writer);
}

static void take_idle_turn(struct writer *writer)
{
	struct destination *destination = writer->setup.destination;
	struct error err;

	take_turn(writer, (struct bytes){ 0 });
	writer->turn.hurried = false;

	int status =
		!writer->turn.last && destination->idle ? destination->idle(destination, &err) : 0;

	if (status < 0)
		stop(writer, &err);
	if (status > 0)
		turn_call_again(&writer->turn);
}

static void count_batch(struct writer *writer, struct bytes batch, bool metadata_written)
{
	const struct perf_event_header *record;
	struct loss_record loss;

	for (size_t position = 0; (record = batch_next_metadata(batch, &position));) {
		if (record->type != RECORD_LOSS || !loss_record_parse(record, &loss))
			continue;
		if (metadata_written)
			writer->totals.lost[loss.cause] += loss.count;
		else
			writer->unreported[loss.cause] += loss.count;
	}
	if (!writer->stopped)
		writer->totals.samples += batch_sample_count(batch);
	else
		writer->unreported[writer_failed(writer) || writer->failure.number == EPIPE
					   ? LOSS_WRITE_ERROR
					   : LOSS_OUTPUT_FULL] += batch_sample_count(batch);
}

static void write_batch(struct writer *writer, struct bytes batch)
{
	struct error err;

	take_turn(writer, batch);

	uint64_t before = writer->totals.bytes;

	/* A hardware trace can come faster than it compresses. Only a link is slower still. */
	packer_hurry(writer->packer, !writer->setup.destination->live &&
					     staging_used(&writer->queue) > writer->queue.size / 4);
	if (!writer->stopped &&
	    packer_write_batch(writer->packer, batch, &writer->counted, &err) < 0)
		stop(writer, &err);
	/* The chunk of metadata goes first, so it is written if anything is. */
	count_batch(writer, batch, writer->totals.bytes > before);
}

static void begin_checkpoint(struct writer *writer)
{
	struct destination *destination = writer->setup.destination;

	writer->setup.forget(writer->setup.context, &writer->turn);
	flush_supplements(writer);
	writer->gauges.recent_supplements = 0;
	writer->gauges.checkpoints++;
	if (destination->checkpoint)
		destination->checkpoint(destination);
}

static void empty_queue(struct writer *writer)
{
	for (struct staged entry; staging_front(&writer->queue, &entry);) {
		if (entry.kind == STAGED_BATCH)
			write_batch(writer, entry.data);
		else if (entry.kind == STAGED_CHECKPOINT)
			begin_checkpoint(writer);
		else
			writer->setup.receive(writer->setup.context, &writer->turn,
					      entry.kind - STAGED_MESSAGE, entry.data.data);
		staging_pop(&writer->queue);
		if (entry.kind == STAGED_BATCH)
			writer->gauges.taken += entry.data.size;
		if (writer->turn.hurried)
			take_idle_turn(writer);
	}
}

static void *run(void *context)
{
	struct writer *writer = context;
	struct error err;

	if (packer_begin(writer->packer, &writer->counted, &err) < 0)
		stop(writer, &err);
	while (!writer->turn.last) {
		sem_wait(&writer->wake);

		/* Nothing is queued once this is set, so the queue is emptied after it is read. */
		bool finishing = writer->finishing;

		empty_queue(writer);
		writer->turn.last = finishing;
		take_idle_turn(writer);
	}
	return NULL;
}

size_t writer_least_memory(void)
{
	return arena_cost(sizeof(struct writer)) + packer_memory(ENCODER_MAX_BATCH) +
	       SUPPLEMENTS_SIZE + sizeof(struct record_buffer) + LEAST_QUEUE;
}

struct writer *writer_create(struct arena *arena)
{
	uint64_t id = clock_read(CLOCK_REALTIME);
	const void *random = (const void *)getauxval(AT_RANDOM);

	if (arena->size - arena->used < writer_least_memory())
		return NULL;
	/* Unlike getrandom(), this is there early in a boot. Its bytes also guard the stack. */
	if (random)
		id ^= hash_bytes(random, 16);

	struct writer *writer = arena_take(arena, sizeof(*writer));

	writer->packer = packer_create(arena, ENCODER_MAX_BATCH, id);
	writer->turn.buffer = arena_take(arena, sizeof(struct record_buffer));
	writer->turn.supplements =
		builder_over(arena_take(arena, SUPPLEMENTS_SIZE), SUPPLEMENTS_SIZE);
	writer->turn.sink.put = put_supplement;
	writer->queue.size = (arena->size - arena->used) & ~(size_t)63;
	writer->queue.memory = arena_take(arena, writer->queue.size);
	writer->counted.write = write_counted;
	return writer;
}

struct staging *writer_queue(struct writer *writer)
{
	return &writer->queue;
}

const struct writer_gauges *writer_gauges(const struct writer *writer)
{
	return &writer->gauges;
}

int writer_start(struct writer *writer, const struct writer_setup *setup, struct error *err)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t before;

	writer->setup = *setup;
	publish_room(writer);
	sem_init(&writer->wake, 0, 0);
	pthread_attr_init(&attributes);
	/* The sanitizers' frames and thread data need a far larger stack. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
#endif
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int number = pthread_create(&writer->thread, &attributes, run, writer);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (number)
		return fail_errno(err, number, "cannot start a thread\nraise the limit: ulimit -u");
	writer->running = true;
	if (setup->priority > 0)
		pthread_setschedparam(writer->thread, SCHED_FIFO,
				      &(struct sched_param){ .sched_priority = setup->priority });
	return 0;
}

void writer_wake(struct writer *writer)
{
	sem_post(&writer->wake);
}

static void write_ending(struct writer *writer, struct end_record end)
{
	struct writer_turn *turn = &writer->turn;

	for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		const struct loss_record loss = { end.time, writer->unreported[cause], cause,
						  UINT32_MAX };

		writer->totals.lost[cause] += loss.count;
		if (loss.count)
			turn_put(turn, loss_record_build(turn->buffer, &loss));
	}
	if (writer->stopped)
		end.reason = writer_stop_reason(writer);
	turn_put(turn, end_record_build(turn->buffer, &end));
	writer->setup.destination->ending = true;
	write_waiting_records(writer, PACKED_IN_ORDER);
}

const struct writer_totals *writer_finish(struct writer *writer, const struct end_record *end)
{
	if (writer->running) {
		writer->finishing = true;
		writer_wake(writer);
		pthread_join(writer->thread, NULL);
		writer->running = false;
		write_ending(writer, *end);
	}
	return &writer->totals;
}

const char *writer_stop_reason(const struct writer *writer)
{
	if (!writer->stopped)
		return NULL;
	switch (writer->failure.number) {
	case EFBIG:
		return END_SIZE_LIMIT;
	case ENOSPC:
	case EDQUOT:
		return END_OUTPUT_FULL;
	case EPIPE:
		return END_READER_LEFT;
	default:
		return END_WRITE_ERROR;
	}
}

const struct error *writer_error(const struct writer *writer)
{
	return writer->stopped ? &writer->failure : NULL;
}

bool writer_failed(const struct writer *writer)
{
	return writer->stopped && (text_equal(writer_stop_reason(writer), END_WRITE_ERROR) ||
				   (writer->failure.number == ENOSPC && !writer->totals.bytes));
}
