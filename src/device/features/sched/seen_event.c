#include "device/features/sched/seen_event.h"

#define RAW_ROOM 128

struct watched_thread *seen_thread(const struct seen_event *seen, uint64_t tid)
{
	return threads_get(&seen->watch->threads, seen->drain, (uint32_t)tid);
}

bool thread_is_watched(struct drain *drain, const struct watched_thread *thread, uint64_t cpu)
{
	return thread->is_target && cpu_set_has(&drain_plan(drain)->target.cpus, (unsigned)cpu);
}

/* Has the stream name the thread that is running, if it is an outsider. Returns its process. */
static uint32_t introduce(const struct seen_event *seen)
{
	struct watched_thread *thread = seen_thread(seen, seen->entry.tid);
	uint32_t pid = thread->pid;

	if (pid && !thread->is_named && !thread->is_target) {
		thread->is_named = true;
		drain_describe_thread(seen->drain, (int)pid, (int)thread->tid, seen->entry.time);
	}
	return pid;
}

void seen_store(const struct seen_event *seen, uint32_t marks, uint64_t weight, uint64_t address)
{
	const struct event_spec *spec = &drain_plan(seen->drain)->events.events[seen->event->event];
	struct sample sample = trace_entry_sample(&seen->entry, 0);
	uint64_t losses = drain_loss_count(seen->drain);
	uint64_t raw[RAW_ROOM / sizeof(uint64_t)];

	sample.raw =
		padding_clear(&seen->event->padding, seen->entry.data, (uint8_t *)raw, RAW_ROOM);
	sample.type = spec->attr.sample_type;
	sample.pid = introduce(seen);
	sample.cpu_reserved = marks | seen->watch->marks;
	sample.weight = weight;
	sample.address = address;
	drain_offer_sample(seen->drain, spec->index, &sample);
	seen->watch->marks = drain_loss_count(seen->drain) != losses ? SCHED_AFTER_LOSS : 0;
}

void thread_fire_trigger(struct drain *drain, struct watched_thread *thread, uint64_t time,
			 uint64_t delay)
{
	if (!thread->has_fired)
		drain_trigger(drain, &(struct trigger_record){ .time = time,
							       .duration = delay,
							       .pid = thread->pid,
							       .tid = thread->tid,
							       .event = TRIGGER_DELAY });
	thread->has_fired = true;
}

void seen_delay(const struct seen_event *seen, struct watched_thread *thread, uint64_t delay)
{
	if (seen->watch->trigger && delay >= seen->watch->trigger)
		thread_fire_trigger(seen->drain, thread, seen->entry.time, delay);
	thread->has_fired = false;
}
