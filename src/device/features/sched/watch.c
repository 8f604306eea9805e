#include "device/features/sched/watch.h"

#include "device/features/sched/seen_event.h"
#include "device/kernel/futex_waits.h"

/* How long the trigger waits for a delay to end, which makes a better snapshot. */
#define STARVING SECOND

#define LEAST_CLOCK_STEP (100 * MICROSECOND)
#define CLOCK_STEP_LASTS (100 * MILLISECOND) /* until the timers that it made due have fired */

static void see(const struct seen_event *seen)
{
	struct watched_cpu *cpu = seen->cpu;

	switch ((enum traced_kind)seen->event->kind) {
	case TRACED_SWITCH:
		switches_see_switch(seen);
		break;
	case TRACED_WAKING:
	case TRACED_NEW_THREAD:
		switches_see_waking(seen, seen->fields[0], seen->fields[1], 0);
		break;
	case TRACED_MIGRATION:
		switches_see_migration(seen);
		break;
	case TRACED_NAMED_IRQ_ENTRY:
	case TRACED_IRQ_ENTRY:
		interrupts_see_entry(seen);
		break;
	case TRACED_IRQ_EXIT:
		interrupts_see_exit(seen, &cpu->hard);
		break;
	case TRACED_SOFTIRQ_ENTRY:
		cpu->softirq = (uint8_t)(seen->fields[0] + 1);
		cpu->soft.since = seen->entry.time;
		break;
	case TRACED_SOFTIRQ_EXIT:
		cpu->softirq = 0;
		interrupts_see_exit(seen, &cpu->soft);
		break;
	case TRACED_TIMER_START:
		interrupts_see_timer_start(seen);
		break;
	case TRACED_TIMER_EXPIRY:
		interrupts_see_timer_expiry(seen);
		break;
	case TRACED_FUTEX_ENTRY:
	case TRACED_FUTEX_EXIT:
		seen_thread(seen, seen->entry.tid)->futex =
			futex_operation_waits(seen->fields[1]) ? seen->fields[0] : 0;
		break;
	}
}

/* Whatever was under way may have ended unseen. */
static void forget(struct watch *watch)
{
	memset(watch->cpus, 0, watch->cpu_count * sizeof(*watch->cpus));
	memset(watch->timers, 0, sizeof(watch->timers));
	for (size_t i = 0; i < COUNT_OF(watch->threads.slots); i++) {
		struct watched_thread *thread = &watch->threads.slots[i];

		thread->ready_since = thread->asleep_since = thread->futex = thread->softirq = 0;
	}
	watch->waiting = 0;
	watch->marks = SCHED_AFTER_LOSS;
}

/* A timer that the wall clock leaps over, as it does in a suspend too, was never due before. */
static void look_for_clock_step(struct watch *watch)
{
	uint64_t offset = clock_read(CLOCK_REALTIME) - watch->read_until;

	if ((int64_t)(offset - watch->wall_offset) > (int64_t)LEAST_CLOCK_STEP)
		watch->stepped_until = watch->read_until + CLOCK_STEP_LASTS;
	watch->wall_offset = offset;
}

void watch_catch_up(struct watch *watch, struct drain *drain, uint64_t time)
{
	const struct instance *instance = &watch->instance;
	struct seen_event seen = { .watch = watch, .drain = drain };

	if (time > watch->read_until) {
		watch->read_until = drain_now(drain);
		look_for_clock_step(watch);
		trace_buffer_extend(instance->buffer, watch->read_until);
	}
	/* A later event may follow from one that another CPU had not yet written when it was read.
	 */
	time = min_u64(time, watch->read_until);
	while (trace_buffer_next(instance->buffer, time, &seen.entry)) {
		/* What a CPU has missed may have woken or run any thread, so the others' go too. */
		uint32_t lost = seen.entry.missed + seen.entry.is_in_gap;

		watch->bytes_read += seen.entry.data.size;
		if (lost)
			drain_count_loss(drain, LOSS_RING_FULL, lost);
		if (seen.entry.missed)
			forget(watch);
		if (seen.entry.is_in_gap)
			continue;
		seen.cpu = &watch->cpus[seen.entry.cpu];
		seen.event = instance->events;
		while (seen.event < instance->events + instance->count &&
		       seen.event->id != seen.entry.tracepoint)
			seen.event++;
		if (seen.event == instance->events + instance->count)
			continue;
		for (size_t i = 0; i < MOST_TRACED_FIELDS; i++)
			seen.fields[i] =
				tracefs_field_read(seen.event->fields[i], 0, seen.entry.data);
		see(&seen);
	}
}

bool watch_was_awaited(const struct watch *watch, uint32_t cpu, uint64_t time)
{
	const struct watched_cpu *watched = &watch->cpus[cpu];

	return watched->waiting || (time >= watched->delay_start && time <= watched->delay_end);
}

void watch_review(struct watch *watch, struct drain *drain)
{
	uint64_t now = watch->read_until;

	watch->may_check_quota = true;
	if (!watch->waiting)
		return;
	watch->waiting = 0;
	for (size_t i = 0; i < watch->cpu_count; i++)
		watch->cpus[i].waiting = 0;
	for (size_t i = 0; i < COUNT_OF(watch->threads.slots); i++) {
		struct watched_thread *thread = &watch->threads.slots[i];

		if (!thread->ready_since)
			continue;
		watch->waiting++;
		watch->cpus[thread->cpu].waiting++;
		if (watch->trigger && now > thread->ready_since + watch->trigger + STARVING &&
		    thread_is_watched(drain, thread, thread->cpu))
			thread_fire_trigger(drain, thread, now, now - thread->ready_since);
	}
}
