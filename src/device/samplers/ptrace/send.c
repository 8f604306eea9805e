/* The tracer's end of the queue to the recorder. */
#include <unistd.h>

#include "device/samplers/ptrace/tracer.h"

#define MOST_NOTICES 5
#define MOST_WAITS 20 /* of a millisecond */

uint64_t send_time(const struct tracer *tracer)
{
	return event_clock_now(tracer->setup.clock, 0);
}

struct record_origin send_origin(const struct tracer *tracer, const struct traced_task *task)
{
	return (struct record_origin){ .pid = (uint32_t)task->process->tid,
				       .tid = (uint32_t)task->tid,
				       .time = send_time(tracer),
				       .id = tracer->setup.events->count,
				       .cpu = task->cpu };
}

/* The recorder looks a few times a second by itself, but must open a mapped file at once. */
static void commit(struct tracer *tracer, bool urgent)
{
	struct staging *queue = &tracer->channel->queue;

	staging_commit(queue);
	if ((urgent || staging_used(queue) > queue->size / 4) && !tracer->channel->is_woken) {
		tracer->channel->is_woken = true;
		(void)!write(tracer->to_recorder, "", 1);
	}
}

static bool put(struct tracer *tracer, enum tracer_entry kind, const void *data, size_t size)
{
	void *room = staging_reserve(&tracer->channel->queue, size, kind);

	if (!room)
		return false;
	memcpy(room, data, size);
	commit(tracer, true);
	return true;
}

void send_record(struct tracer *tracer, const struct perf_event_header *record)
{
	if (!put(tracer, ENTRY_RECORD, record, record->size))
		tracer->channel->losses[LOSS_METADATA]++;
}

bool send_wait(struct tracer *tracer, unsigned waits)
{
	tracer->has_stalled &= tracer->channel->queue.count != 0;
	tracer->has_stalled |= waits == MOST_WAITS;
	if (tracer->has_stalled || tracer->stopping)
		return false;
	clock_sleep(MILLISECOND);
	return true;
}

bool send_patiently(struct tracer *tracer, const struct perf_event_header *record)
{
	for (unsigned waits = 0; !put(tracer, ENTRY_RECORD, record, record->size); waits++) {
		if (!send_wait(tracer, waits))
			return false;
	}
	return true;
}

void send_notice(struct tracer *tracer, const char *text)
{
	if (tracer->notices < MOST_NOTICES)
		tracer->notices += put(tracer, ENTRY_NOTICE, text, strlen(text) + 1);
}

void send_sample_start(const struct tracer *tracer, const struct traced_task *task,
		       struct sample *sample)
{
	sample->type = tracer->setup.events->events[0].attr.sample_type;
	sample->misc = PERF_RECORD_MISC_USER;
	sample->pid = (uint32_t)task->process->tid;
	sample->tid = (uint32_t)task->tid;
	sample->time = send_time(tracer);
	sample->cpu = task->cpu;
	sample->user.values = (const uint64_t *)(const void *)tracer->dump;
	sample->stack.data = tracer->dump;
}

static const void *put_part(uint8_t **room, struct bytes part)
{
	uint8_t *start = *room;

	*room += part.size;
	return part.size ? memcpy(start, part.data, part.size) : start;
}

void send_sample(struct tracer *tracer, const struct sample *sample)
{
	struct staging *queue = &tracer->channel->queue;
	size_t head = align_up(sizeof(*sample), 8);
	size_t registers = count_bits(sample->user.mask) * sizeof(uint64_t);
	/* The last quarter is kept for task and mapping records. */
	struct sample *copy =
		staging_used(queue) < queue->size / 4 * 3
			? staging_reserve(queue,
					  head + registers + sample->raw.size + sample->stack.size,
					  ENTRY_SAMPLE)
			: NULL;

	if (!copy) {
		tracer->channel->losses[LOSS_RING_FULL]++;
		return;
	}

	uint8_t *rest = (uint8_t *)copy + head;

	*copy = *sample;
	copy->user.values =
		put_part(&rest, (struct bytes){ (const uint8_t *)sample->user.values, registers });
	copy->raw.data = put_part(&rest, sample->raw);
	copy->stack.data = put_part(&rest, sample->stack);
	/* The recorder is to read the rest of a stack that the dump has cut, and soon. */
	commit(tracer, sample->stack.size > sample->stack_room - 1);
}
