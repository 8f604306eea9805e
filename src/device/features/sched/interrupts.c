/* Follows interrupts, softirqs and the hrtimers that fire in them. */
#include "device/features/sched/seen_event.h"

/* Interrupts are stored while they take over a quarter of a CPU, or one alone takes 170 us. */
#define PRESSURE_GAIN 4
#define HIGH_PRESSURE (500 * MICROSECOND)

#define NEEDS_RESCHEDULING 0x04 /* in common_flags */
#define HRTIMER_MODE_ABS_HARD 0x08
#define YIELD_TIME (200 * MICROSECOND) /* at most, from the start of its timer to its switch */

struct open_interrupt *interrupts_current(const struct seen_event *seen)
{
	return seen->entry.flags & IN_HARD_INTERRUPT ? &seen->cpu->hard : &seen->cpu->soft;
}

/* A callback that takes more time than all the others of its interrupt wins this vote. */
static void end_callback(struct open_interrupt *open, uint64_t time)
{
	uint64_t spent = open->callback ? time - open->callback_since : 0;

	if (open->callback == open->chief_callback) {
		open->callback_lead += spent;
	} else if (spent > open->callback_lead) {
		open->chief_callback = open->callback;
		open->callback_lead = spent - open->callback_lead;
	} else {
		open->callback_lead -= spent;
	}
	open->callback = open->timer_due = 0;
}

void interrupts_see_exit(const struct seen_event *seen, struct open_interrupt *open)
{
	struct watched_cpu *cpu = seen->cpu;
	uint64_t time = seen->entry.time, since = open->since, duration = time - since;

	end_callback(open, time);

	uint64_t callback = open->chief_callback;

	*open = (struct open_interrupt){ 0 };
	if (!since)
		return;
	cpu->pressure -= min_u64(cpu->pressure, since - min_u64(cpu->pressure_time, since));
	cpu->pressure = min_u64(cpu->pressure + duration * (PRESSURE_GAIN - 1), 2 * HIGH_PRESSURE);
	cpu->pressure_time = time;
	if (!cpu->waiting && cpu->pressure < HIGH_PRESSURE)
		return;
	if (callback)
		drain_name_kernel_address(seen->drain, callback);

	struct watched_thread *thread = seen_thread(seen, seen->entry.tid);
	bool counts = thread_is_watched(seen->drain, thread, seen->entry.cpu);

	seen_store(seen, counts ? 0 : SCHED_FROM_OUTSIDER, duration, callback);
	if (duration >= LONG_INTERRUPTION && counts)
		seen_delay(seen, thread, duration);
}

void interrupts_suspend_softirq(const struct seen_event *seen)
{
	struct seen_event exit = *seen;
	uint32_t data[4];

	seen_thread(seen, seen->entry.tid)->softirq = seen->cpu->softirq;
	if (!seen->cpu->softirq)
		return;
	while (exit.event->kind != TRACED_SOFTIRQ_EXIT)
		exit.event++;
	/* The common fields start with the tracepoint's id, and are followed by the number. */
	memcpy(data, seen->entry.data.data, sizeof(data));
	memcpy(data, &exit.event->id, sizeof(exit.event->id));
	data[min_size(exit.event->fields[0].offset / sizeof(*data), 3)] = seen->cpu->softirq - 1U;
	exit.entry.data = (struct bytes){ (const uint8_t *)data, sizeof(data) };
	interrupts_see_exit(&exit, &seen->cpu->soft);
}

bool interrupts_show_yield(const struct seen_event *seen)
{
	struct pending_timer *timer = seen->cpu->period_timer;

	seen->cpu->period_timer = NULL;
	if (!timer || !timer->key || seen->fields[0] || (int32_t)seen->fields[3] >= 0 ||
	    seen->entry.time > seen->cpu->period_timer_start + YIELD_TIME)
		return false;
	timer->yielder = seen->entry.tid;
	return true;
}

static struct pending_timer *timer_of(const struct seen_event *seen)
{
	return &seen->watch->timers[hash_u64(seen->fields[0]) % TIMER_SLOTS];
}

void interrupts_see_timer_start(const struct seen_event *seen)
{
	struct pending_timer *timer = timer_of(seen);
	uint32_t key = (uint32_t)seen->fields[0];
	bool is_targets = !(seen->entry.flags & IN_INTERRUPT) &&
			  seen_thread(seen, seen->entry.tid)->is_target;

	if (is_targets || !(timer->key & 1) || timer->key == (key | 1))
		*timer = (struct pending_timer){ .key = key | is_targets,
						 .expires = seen->fields[1] };
	/* A thread that overruns has that timer started in an interrupt, or as it is preempted. */
	if (is_targets && seen->fields[2] == HRTIMER_MODE_ABS_HARD &&
	    !(seen->entry.flags & NEEDS_RESCHEDULING)) {
		seen->cpu->period_timer = timer;
		seen->cpu->period_timer_start = seen->entry.time;
	}
}

/* Without the time in its data, an expiry will mostly be an echo. */
static void store_expiry(const struct seen_event *seen, uint32_t yielder)
{
	struct tracefs_field now = seen->event->fields[1];

	if (now.offset + now.size <= seen->entry.data.size)
		memset((uint8_t *)(uintptr_t)seen->entry.data.data + now.offset, 0, now.size);
	drain_name_kernel_address(seen->drain, seen->fields[2]);
	if (yielder)
		switches_see_waking(seen, yielder, seen->entry.cpu, yielder);
	else
		seen_store(seen, 0, 0, 0);
}

void interrupts_see_timer_expiry(const struct seen_event *seen)
{
	struct pending_timer *timer = timer_of(seen);
	struct open_interrupt *open = interrupts_current(seen);
	uint64_t time = seen->entry.time;

	/* The timer's own clock, as it was read before the first callback of this interrupt. */
	uint64_t now = seen->fields[1], shift = time - now < SECOND ? 0 : time - now;
	uint32_t yielder = 0;
	bool may_end_throttle = seen->watch->waiting &&
				time > seen->watch->waiting_since + THROTTLE_SUSPECT &&
				seen->fields[2] != open->callback;

	if (!open->since && open == &seen->cpu->hard)
		open->since = time;
	end_callback(open, time);
	open->callback = seen->fields[2];
	open->callback_since = time;
	if ((timer->key | 1) == ((uint32_t)seen->fields[0] | 1)) {
		if (!shift || time > seen->watch->stepped_until)
			open->timer_due = timer->expires + shift;
		yielder = timer->yielder;
		timer->key = 0;
	}
	if (yielder || may_end_throttle)
		store_expiry(seen, yielder);
}

void interrupts_see_entry(const struct seen_event *seen)
{
	uint32_t *named = &seen->watch->named_irqs[seen->fields[0] % NAMED_IRQS];

	seen->cpu->hard = (struct open_interrupt){ .since = seen->entry.time };
	/* Its exit has only the number. */
	if (seen->event->kind == TRACED_NAMED_IRQ_ENTRY && *named != seen->fields[0] + 1) {
		*named = (uint32_t)seen->fields[0] + 1;
		seen_store(seen, 0, 0, 0);
	}
}
