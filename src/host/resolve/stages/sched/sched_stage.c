/* Follows each thread through running, ready and asleep. */
#include "host/resolve/stages/sched/delay_finder.h"
#include "host/resolve/stages/tracepoints/pairing.h"

#define PLACEMENT_TIME (100 * MICROSECOND)

static void *create(struct stage_host *host)
{
	if (!(host->needs & (NEEDS_DELAYS | NEEDS_ANY_DELAYS | NEEDS_STATES)))
		return NULL;

	struct delay_finder *state = HEAP_NEW(struct delay_finder);

	state->host = state->reader.host = state->past.host = state->lock_names.host = host;
	state->explainer.list.past = &state->past;
	return state;
}

static void destroy(void *context)
{
	struct delay_finder *state = context;

	sched_reader_free(&state->reader);
	past_free(&state->past);
	explainer_free(&state->explainer);
	lock_names_free(&state->lock_names);
	map_free(&state->timer_names);
	free(state);
}

static bool is_in(const struct sched_thread *thread, enum thread_state state)
{
	return past_current(thread) && past_current(thread)->state == state;
}

/* NULL for the idle task. */
static struct sched_thread *meet(struct delay_finder *state, const struct named_party *party)
{
	if (!party->tid)
		return NULL;

	struct sched_thread *thread = past_thread(&state->past, party->tid);

	thread->priority = party->priority;
	if (party->comm.size)
		text_copy_part(thread->comm, sizeof(thread->comm), (const char *)party->comm.data,
			       party->comm.size);
	return thread;
}

static int change_state(struct delay_finder *state, struct sched_thread *thread,
			enum thread_state next, uint32_t cpu, struct error *err)
{
	int status = finder_emit_state(state, thread, false, err);

	past_enter_state(&state->past, thread, next, cpu);
	thread->since = state->past.now;
	thread->timer_late = 0;
	thread->waker = NULL;
	thread->waker_cpu = cpu;
	thread->reason = DELAY_WAKEUP;
	return status;
}

static struct stack keep_stack(struct delay_finder *state, const struct resolved *resolved)
{
	struct stack stack = resolved->stack;

	if (resolved->sample->type & PERF_SAMPLE_CALLCHAIN)
		stack = pairing_keep_stack(&(struct pairing){ .host = state->host }, resolved);
	/* --sched keeps few stacks, so their lines come cheap. */
	return resolved->event->roles & ROLE_SCHED
		       ? stage_name_in_full(state->host, resolved->thread, stack)
		       : stage_keep_stack(state->host, stack);
}

static int leave_cpu(struct delay_finder *state, struct sched_thread *thread,
		     const struct sched_event *event, const struct resolved *resolved,
		     struct error *err)
{
	/* A thread that is all but gone has no id in its sample. */
	if (resolved->thread->tid == thread->tid)
		thread->thread = resolved->thread;
	thread->is_outsider = event->marks & SCHED_FROM_OUTSIDER;
	if (!is_in(thread, THREAD_RUNNING))
		thread->periods.count = 0;
	if (resolved->sample->type & PERF_SAMPLE_CALLCHAIN)
		thread->places.fresh = keep_stack(state, resolved);
	if (change_state(state, thread, event->sleeps ? THREAD_ASLEEP : THREAD_READY, resolved->cpu,
			 err) < 0)
		return -1;
	past_current(thread)->futex = event->address;
	thread->reason = event->sleeps ? DELAY_WAKEUP : DELAY_PREEMPTED;
	if (event->exits)
		past_retire(&state->past, thread);
	return 0;
}

static int get_cpu(struct delay_finder *state, struct sched_thread *thread, uint32_t cpu,
		   struct error *err)
{
	/* Its waking came before the switch that put it to sleep. */
	if (is_in(thread, THREAD_ASLEEP) && thread->was_woken_early) {
		past_current(thread)->state = THREAD_READY;
		past_current(thread)->cpu = cpu;
	}
	if (is_in(thread, THREAD_RUNNING))
		thread->periods.count = 0;
	if (is_in(thread, THREAD_READY)) {
		/* Not every move is recorded. The CPU that takes it is the one that mattered. */
		past_current(thread)->cpu = cpu;
		if (finder_wants_delays(state, thread) &&
		    finder_emit_delay(state, thread, cpu, false, err) < 0)
			return -1;
	}
	thread->was_woken_early = false;
	thread->places.fresh = (struct stack){ 0 };
	return change_state(state, thread, THREAD_RUNNING, cpu, err);
}

static int see_switch(struct delay_finder *state, const struct sched_event *event,
		      const struct resolved *resolved, struct error *err)
{
	struct sched_thread *previous = meet(state, &event->previous);
	struct sched_thread *next = meet(state, &event->party);

	state->switches++;
	state->left_idle |= !previous;
	state->switches_amiss += !past_switch(&state->past, resolved->cpu, previous, next);
	if (previous && leave_cpu(state, previous, event, resolved, err) < 0)
		return -1;
	if (!next)
		return 0;
	next->is_outsider = event->marks & SCHED_FOR_OUTSIDER;
	return get_cpu(state, next, resolved->cpu, err);
}

static int see_waking(struct delay_finder *state, const struct sched_event *event,
		      const struct resolved *resolved, struct error *err)
{
	struct sched_thread *thread = meet(state, &event->party);
	uint32_t tid = resolved->thread->tid;

	if (!thread)
		return 0;
	thread->was_woken_early = is_in(thread, THREAD_RUNNING);
	if (thread->was_woken_early || thread->tid == tid || is_in(thread, THREAD_READY))
		return 0;

	struct sched_thread *waker = NULL;
	struct period *sleep = past_current(thread);
	/* A timer that was set for the past was not due before the sleep began. */
	uint64_t late = min_u64(event->weight, sleep ? state->past.now - sleep->start : 0);

	if (!event->context && !event->weight && (int32_t)tid > 0) {
		waker = past_thread(&state->past, tid);
		waker->thread = resolved->thread;
	}
	if (sleep)
		sleep->waker = waker;
	thread->is_outsider = event->marks & SCHED_FOR_OUTSIDER;

	int status = change_state(state, thread, THREAD_READY, event->target_cpu, err);

	thread->waker = waker;
	thread->waker_cpu = resolved->cpu;
	thread->timer_late = late;
	thread->timer_is_soft = !(event->context & IN_HARD_INTERRUPT);
	thread->reason = event->weight ? DELAY_TIMER : DELAY_WAKEUP;
	return status;
}

static void see_migration(struct delay_finder *state, const struct sched_event *event)
{
	struct sched_thread *thread = meet(state, &event->party);

	if (!thread || !is_in(thread, THREAD_READY))
		return;
	/* A waking names the CPU that the thread last ran on, and its place is chosen just after.
	 */
	if (thread->reason != DELAY_PREEMPTED && state->past.now - thread->since < PLACEMENT_TIME)
		past_current(thread)->cpu = event->target_cpu;
	else
		past_enter_state(&state->past, thread, THREAD_READY, event->target_cpu);
}

static const char *name_timer(struct delay_finder *state, uint64_t address)
{
	const char *name = map_get(&state->timer_names, address, 0).pointer;

	if (!name && address && (name = stage_data_name(state->host, NULL, address).name))
		map_slot(&state->timer_names, address, 0)->pointer =
			(void *)(name = stage_keep_text(state->host, name));
	return name;
}

static void see_timer(struct delay_finder *state, const char *name)
{
	if (name && text_equal(name, "sched_cfs_period_timer"))
		past_refill(&state->past, THROTTLE_CGROUP);
	if (name &&
	    (text_equal(name, "sched_rt_period_timer") || text_equal(name, "dl_task_timer")))
		past_refill(&state->past, THROTTLE_REALTIME);
}

static int see_interrupt_end(struct delay_finder *state, const struct sched_event *event,
			     const struct resolved *resolved, struct error *err)
{
	uint32_t number = resolved->cpu;
	struct cpu_past *cpu = past_cpu(&state->past, number);
	bool is_soft = event->kind == SCHED_SOFTIRQ_EXIT;
	uint64_t now = state->past.now;
	uint64_t start = event->weight ? now - min_u64(event->weight, now) : cpu->entered[is_soft];
	struct sched_thread *thread = cpu->has_switched ? cpu->running : NULL;

	cpu->entered[is_soft] = 0;
	if (!start)
		return 0;
	/* A thread that polls on a CPU of its own is in no switch. */
	if (!cpu->has_switched && state->reader.has_role && (int32_t)resolved->thread->tid > 0) {
		thread = past_thread(&state->past, resolved->thread->tid);
		thread->is_outsider = event->marks & SCHED_FROM_OUTSIDER;
	}
	past_interrupt(&state->past, number,
		       (struct cpu_turn){ .start = start,
					  .name = event->name,
					  .timer = name_timer(state, event->address),
					  .kind = is_soft ? CAUSE_SOFTIRQ : CAUSE_IRQ });
	return thread ? finder_emit_interruption(state, thread, number, start, err) : 0;
}

static int see_event(struct delay_finder *state, const struct sched_event *event,
		     const struct resolved *resolved, struct error *err)
{
	struct sched_past *past = &state->past;

	if (event->marks & SCHED_AFTER_LOSS)
		past_forget(past);
	switch (event->kind) {
	case SCHED_SWITCH:
		return see_switch(state, event, resolved, err);
	case SCHED_WAKING:
		return see_waking(state, event, resolved, err);
	case SCHED_MIGRATION:
		see_migration(state, event);
		break;
	case SCHED_IRQ_ENTRY:
	case SCHED_SOFTIRQ_ENTRY:
		past_cpu(past, resolved->cpu)->entered[event->kind == SCHED_SOFTIRQ_ENTRY] =
			past->now;
		break;
	case SCHED_IRQ_EXIT:
	case SCHED_SOFTIRQ_EXIT:
		return see_interrupt_end(state, event, resolved, err);
	case SCHED_TIMER:
		see_timer(state, name_timer(state, event->address));
		return see_waking(state, event, resolved, err);
	case SCHED_WITNESS:
		past_witness(past, resolved->cpu,
			     (struct sampled_stack){ past->now, resolved->thread->tid,
						     keep_stack(state, resolved) });
		break;
	case SCHED_SWITCH_STACK:
		if ((int32_t)resolved->thread->tid > 0 &&
		    (resolved->sample->type & PERF_SAMPLE_CALLCHAIN))
			past_thread(past, resolved->thread->tid)->places.fresh =
				keep_stack(state, resolved);
		break;
	case SCHED_NOTHING:
		break;
	}
	return 0;
}

/* --sched marks the losses that it knows of in its own samples, and the others are of stacks. */
static bool may_hide_switches(const struct delay_finder *state, const struct resolved *loss)
{
	static const enum loss_cause marked[] = { LOSS_RING_FULL, LOSS_OUTPUT_SLOW, LOSS_METADATA };

	for (size_t i = 0; state->reader.has_role && i < COUNT_OF(marked); i++) {
		if (text_equal(loss->text, loss_cause_name(marked[i])))
			return false;
	}
	return true;
}

static int take(void *context, const struct resolved *resolved, struct error *err)
{
	struct delay_finder *state = context;
	struct sched_past *past = &state->past;
	struct sched_event event;

	if (!sched_reader_is_active(&state->reader))
		return stage_emit(state->host, resolved, err);
	past->now = max_u64(past->now, resolved->time);
	if (resolved->type == RESOLVED_LOST && may_hide_switches(state, resolved))
		past_forget(past);
	if (resolved->type == RESOLVED_LOCK) {
		struct resolved lock = *resolved;

		lock.delay =
			explainer_ask_lock(&state->explainer, past_thread(past, lock.thread->tid),
					   lock.time - lock.duration);
		return stage_emit(state->host, &lock, err);
	}
	if (sched_reader_read(&state->reader, resolved, &event)) {
		if (!past->known_since)
			past->known_since = past->now;
		if (see_event(state, &event, resolved, err) < 0)
			return -1;
	}
	return stage_emit(state->host, resolved, err);
}

static int arrive(void *context, const struct perf_event_header *record, struct error *err)
{
	(void)err;
	trigger_see(&((struct delay_finder *)context)->explainer.trigger, record);
	return 0;
}

static int see(void *context, const struct perf_event_header *record,
	       const struct record_origin *origin, struct error *err)
{
	struct delay_finder *state = context;
	struct name_record name;

	(void)origin, (void)err;
	if (record->type == RECORD_NAME && name_record_parse(record, &name) &&
	    name.kind == NAME_THROTTLED) {
		const struct thread *thread = stage_find_thread(state->host, name.pid);

		past_note_throttle(&state->past, thread ? thread->pid : name.pid,
				   stage_keep_text(state->host, name.text), name.time);
	}
	return 0;
}

/* Gives out what has not ended: a thread that never runs is the worst case of all. */
static int finish(void *context, struct error *err)
{
	struct delay_finder *state = context;
	struct sched_past *past = &state->past;
	bool is_partial = state->switches_amiss > state->switches / DOUBTFUL_SHARE;

	state->explainer.is_last = true;
	if (is_partial)
		notify(state->host->notifier,
		       "many of the scheduler's switches are missing, and so are their delays\n"
		       "record with --sched, or with perf sched record");
	for (size_t i = 0; !is_partial && i < past->threads.count; i++) {
		struct sched_thread *thread = past->threads.items[i];

		if (map_get(&past->by_tid, thread->tid, 0).pointer != thread ||
		    thread->losses != past->losses)
			continue;
		if (is_in(thread, THREAD_READY) && finder_wants_delays(state, thread) &&
		    past->now - thread->since >= LONG_INTERRUPTION &&
		    finder_emit_delay(state, thread, past_current(thread)->cpu, true, err) < 0)
			return -1;
		if (finder_emit_state(state, thread, true, err) < 0)
			return -1;
	}
	return 0;
}

const struct stage sched_stage = { .create = create,
				   .destroy = destroy,
				   .arrive = arrive,
				   .see = see,
				   .take = take,
				   .finish = finish };
