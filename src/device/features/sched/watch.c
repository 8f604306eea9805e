#include "device/features/sched/watch.h"

#include "device/kernel/futex_waits.h"
#include "format/sched_marks.h"

/* Interrupts are stored while they take over a quarter of a CPU, or one alone takes 170 us. */
#define PRESSURE_GAIN 4
#define HIGH_PRESSURE (500 * MICROSECOND)

#define THROTTLE_SUSPECT (500 * MICROSECOND) /* a wait that lasts this long may be for that */
#define RAW_ROOM 128

/* How long the trigger waits for a delay to end, which makes a better snapshot. */
#define STARVING SECOND

#define LEAST_CLOCK_STEP (100 * MICROSECOND)
#define CLOCK_STEP_LASTS (100 * MILLISECOND) /* until the timers that it made due have fired */

#define NEEDS_RESCHEDULING 0x04 /* in common_flags */
#define HRTIMER_MODE_ABS_HARD 0x08
#define YIELD_TIME (200 * MICROSECOND) /* at most, from the start of its timer to its switch */

/* One event, as it is being looked at. */
struct seen_event {
	struct watch *watch;
	struct drain *drain;
	struct watched_cpu *cpu;
	const struct traced_event *event;
	struct trace_entry entry;
	uint64_t fields[MOST_TRACED_FIELDS];
};

static struct watched_thread *thread_of(const struct seen_event *seen, uint64_t tid)
{
	return threads_get(&seen->watch->threads, seen->drain, (uint32_t)tid);
}

/* Has the stream name the thread that is running, if it is an outsider. Returns its process. */
static uint32_t introduce(const struct seen_event *seen)
{
	struct watched_thread *thread = thread_of(seen, seen->entry.tid);
	uint32_t pid = thread->pid;

	if (pid && !thread->is_named && !thread->is_target) {
		thread->is_named = true;
		drain_describe_thread(seen->drain, (int)pid, (int)thread->tid, seen->entry.time);
	}
	return pid;
}

static void store(const struct seen_event *seen, uint32_t marks, uint64_t weight, uint64_t address)
{
	const struct event_spec *spec = &drain_plan(seen->drain)->events.events[seen->event->event];
	struct sample sample = trace_entry_sample(&seen->entry, 0);
	uint64_t losses = drain_progress(seen->drain).losses;
	uint64_t raw[RAW_ROOM / sizeof(uint64_t)];

	sample.raw =
		padding_clear(&seen->event->padding, seen->entry.data, (uint8_t *)raw, RAW_ROOM);
	sample.type = spec->attr.sample_type;
	sample.pid = introduce(seen);
	sample.cpu_reserved = marks | seen->watch->marks;
	sample.weight = weight;
	sample.address = address;
	drain_offer_sample(seen->drain, spec->index, &sample);
	seen->watch->marks = drain_progress(seen->drain).losses != losses ? SCHED_AFTER_LOSS : 0;
}

static void fire(struct drain *drain, struct watched_thread *thread, uint64_t time, uint64_t delay)
{
	if (!thread->has_fired)
		drain_trigger(drain, &(struct trigger_record){ .time = time,
							       .duration = delay,
							       .pid = thread->pid,
							       .tid = thread->tid,
							       .event = TRIGGER_DELAY });
	thread->has_fired = true;
}

static void see_delay(const struct seen_event *seen, struct watched_thread *thread, uint64_t delay)
{
	if (seen->watch->trigger && delay >= seen->watch->trigger)
		fire(seen->drain, thread, seen->entry.time, delay);
	thread->has_fired = false;
}

static void stop_waiting(struct watch *watch, struct watched_thread *thread)
{
	if (!thread->ready_since)
		return;
	watch->cpus[thread->cpu].waiting--;
	watch->waiting--;
	thread->ready_since = 0;
}

/* With -C, only the target's waits for those CPUs are delays. */
static bool is_watched(struct drain *drain, const struct watched_thread *thread, uint64_t cpu)
{
	return thread->is_target && cpu_set_has(&drain_plan(drain)->target.cpus, (unsigned)cpu);
}

static void start_waiting(const struct seen_event *seen, struct watched_thread *thread,
			  uint64_t cpu, uint64_t since)
{
	struct watch *watch = seen->watch;

	stop_waiting(watch, thread);
	if (!thread->is_target || cpu >= watch->cpu_count)
		return;
	thread->ready_since = since;
	thread->cpu = (uint16_t)cpu;
	watch->cpus[cpu].waiting++;
	if (!watch->waiting++)
		watch->waiting_since = since;
}

static struct open_interrupt *interrupt_of(const struct seen_event *seen)
{
	return seen->entry.flags & IN_HARD_INTERRUPT ? &seen->cpu->hard : &seen->cpu->soft;
}

static void see_waking(const struct seen_event *seen, uint64_t tid, uint64_t cpu, uint64_t address)
{
	struct watched_thread *thread = thread_of(seen, tid);
	uint64_t time = seen->entry.time, due = interrupt_of(seen)->timer_due;

	/* A timer that was set for the past is not late. The host knows when the sleep began. */
	uint64_t since = due && due < time ? max_u64(due, thread->asleep_since) : time;

	thread->was_woken_early = thread->asleep_since == AWAKE;
	if (thread->asleep_since != AWAKE && thread->tid != seen->entry.tid) {
		thread->asleep_since = AWAKE;
		start_waiting(seen, thread, cpu, since);
	}
	store(seen, is_watched(seen->drain, thread, cpu) ? 0 : SCHED_FOR_OUTSIDER,
	      due && due < time ? time - due : 0, address);
}

static void see_migration(const struct seen_event *seen)
{
	struct watched_thread *thread = thread_of(seen, seen->fields[0]);

	if (thread->ready_since)
		start_waiting(seen, thread, seen->fields[1], thread->ready_since);
	store(seen, 0, 0, 0);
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

static void end_interrupt(const struct seen_event *seen, struct open_interrupt *open)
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

	struct watched_thread *thread = thread_of(seen, seen->entry.tid);
	bool counts = is_watched(seen->drain, thread, seen->entry.cpu);

	store(seen, counts ? 0 : SCHED_FROM_OUTSIDER, duration, callback);
	if (duration >= LONG_INTERRUPTION && counts)
		see_delay(seen, thread, duration);
}

/* With PREEMPT_RT a softirq can be preempted. It is stored in parts, each with an exit. */
static void suspend_softirq(const struct seen_event *seen)
{
	struct seen_event exit = *seen;
	uint32_t data[4];

	thread_of(seen, seen->entry.tid)->softirq = seen->cpu->softirq;
	if (!seen->cpu->softirq)
		return;
	while (exit.event->kind != TRACED_SOFTIRQ_EXIT)
		exit.event++;
	/* The common fields start with the tracepoint's id, and are followed by the number. */
	memcpy(data, seen->entry.data.data, sizeof(data));
	memcpy(data, &exit.event->id, sizeof(exit.event->id));
	data[min_size(exit.event->fields[0].offset / sizeof(*data), 3)] = seen->cpu->softirq - 1U;
	exit.entry.data = (struct bytes){ (const uint8_t *)data, sizeof(data) };
	end_interrupt(&exit, &seen->cpu->soft);
}

/*
 * A SCHED_DEADLINE thread ends each period's work with sched_yield(). The kernel starts the timer
 * of its next period, and switches away from it as from a thread that wants to go on.
 */
static bool yields_its_period(const struct seen_event *seen)
{
	struct pending_timer *timer = seen->cpu->period_timer;

	seen->cpu->period_timer = NULL;
	if (!timer || !timer->key || seen->fields[0] || (int32_t)seen->fields[3] >= 0 ||
	    seen->entry.time > seen->cpu->period_timer_start + YIELD_TIME)
		return false;
	timer->yielder = seen->entry.tid;
	return true;
}

static void see_switch(const struct seen_event *seen)
{
	struct watch *watch = seen->watch;
	struct watched_cpu *cpu = seen->cpu;
	uint64_t time = seen->entry.time;
	uint32_t marks = yields_its_period(seen) ? SCHED_YIELDS : 0;
	bool sleeps = marks || (seen->fields[0] & STATE_NOT_READY);

	suspend_softirq(seen);

	struct watched_thread *thread = thread_of(seen, seen->entry.tid);
	uint64_t futex = sleeps ? thread->futex : 0;

	if (!is_watched(seen->drain, thread, seen->entry.cpu))
		marks |= SCHED_FROM_OUTSIDER;
	stop_waiting(watch, thread);
	thread->asleep_since = sleeps ? time : AWAKE;
	if (!sleeps)
		start_waiting(seen, thread, seen->entry.cpu, time);
	thread = thread_of(seen, seen->fields[1]);
	if (thread->was_woken_early && thread->asleep_since && thread->asleep_since != AWAKE)
		start_waiting(seen, thread, seen->entry.cpu, thread->asleep_since);
	if (!is_watched(seen->drain, thread, seen->entry.cpu)) {
		marks |= SCHED_FOR_OUTSIDER;
		stop_waiting(watch, thread);
	}
	thread->was_woken_early = false;
	thread->asleep_since = AWAKE;
	cpu->softirq = thread->softirq;
	cpu->soft = (struct open_interrupt){ .since = thread->softirq ? time : 0 };
	cpu->hard = (struct open_interrupt){ 0 };
	if (thread->ready_since) {
		uint64_t delay = time - min_u64(thread->ready_since, time);

		cpu->delay_start = thread->ready_since;
		cpu->delay_end = time;
		stop_waiting(watch, thread);
		if (delay >= THROTTLE_SUSPECT && watch->may_check_quota &&
		    (int32_t)seen->fields[2] >= FIRST_NORMAL_PRIORITY) {
			watch->may_check_quota = false;
			quota_check(&watch->quotas, seen->drain, thread->tid, time - 1);
		}
		see_delay(seen, thread, delay);
	}
	store(seen, marks, 0, futex);
}

static struct pending_timer *timer_of(const struct seen_event *seen)
{
	return &seen->watch->timers[hash_u64(seen->fields[0]) % TIMER_SLOTS];
}

static void see_timer_start(const struct seen_event *seen)
{
	struct pending_timer *timer = timer_of(seen);
	uint32_t key = (uint32_t)seen->fields[0];
	bool is_targets =
		!(seen->entry.flags & IN_INTERRUPT) && thread_of(seen, seen->entry.tid)->is_target;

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
		see_waking(seen, yielder, seen->entry.cpu, yielder);
	else
		store(seen, 0, 0, 0);
}

static void see_timer_expiry(const struct seen_event *seen)
{
	struct pending_timer *timer = timer_of(seen);
	struct open_interrupt *open = interrupt_of(seen);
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

static void see_irq_entry(const struct seen_event *seen)
{
	uint32_t *named = &seen->watch->named_irqs[seen->fields[0] % NAMED_IRQS];

	seen->cpu->hard = (struct open_interrupt){ .since = seen->entry.time };
	/* Its exit has only the number. */
	if (seen->event->kind == TRACED_NAMED_IRQ_ENTRY && *named != seen->fields[0] + 1) {
		*named = (uint32_t)seen->fields[0] + 1;
		store(seen, 0, 0, 0);
	}
}

static void see(const struct seen_event *seen)
{
	struct watched_cpu *cpu = seen->cpu;

	switch ((enum traced_kind)seen->event->kind) {
	case TRACED_SWITCH:
		see_switch(seen);
		break;
	case TRACED_WAKING:
	case TRACED_NEW_THREAD:
		see_waking(seen, seen->fields[0], seen->fields[1], 0);
		break;
	case TRACED_MIGRATION:
		see_migration(seen);
		break;
	case TRACED_NAMED_IRQ_ENTRY:
	case TRACED_IRQ_ENTRY:
		see_irq_entry(seen);
		break;
	case TRACED_IRQ_EXIT:
		end_interrupt(seen, &cpu->hard);
		break;
	case TRACED_SOFTIRQ_ENTRY:
		cpu->softirq = (uint8_t)(seen->fields[0] + 1);
		cpu->soft.since = seen->entry.time;
		break;
	case TRACED_SOFTIRQ_EXIT:
		cpu->softirq = 0;
		end_interrupt(seen, &cpu->soft);
		break;
	case TRACED_TIMER_START:
		see_timer_start(seen);
		break;
	case TRACED_TIMER_EXPIRY:
		see_timer_expiry(seen);
		break;
	case TRACED_FUTEX_ENTRY:
	case TRACED_FUTEX_EXIT:
		thread_of(seen, seen->entry.tid)->futex =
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
		    is_watched(drain, thread, thread->cpu))
			fire(drain, thread, now, now - thread->ready_since);
	}
}
