#include "host/resolve/stages/sched/delay_finder.h"

#define NEARBY_SAMPLE (2100 * MICROSECOND) /* a period of the clock that --sched samples with */

/* Of a wait for a lock, the least part in which its holder was kept waiting. */
#define KEPT_SHARE 10

/* As far as the switches until now show. Few of them show little. */
static bool lacks_switches(const struct delay_finder *state)
{
	return !state->reader.has_role &&
	       (state->switches_amiss > state->switches / DOUBTFUL_SHARE ||
		(!state->left_idle && state->switches < DOUBTFUL_SHARE));
}

/* The switches of a single program would make a thread that ran unseen look as if it had waited. */
static int emit(struct delay_finder *state, const struct resolved *item, struct error *err)
{
	return lacks_switches(state) ? 0 : stage_emit(state->host, item, err);
}

/* Something of a thread's that ends now. */
static struct resolved item_for(struct delay_finder *state, enum resolved_type type,
				struct sched_thread *thread, uint64_t start, uint32_t cpu)
{
	return (struct resolved){ .type = type,
				  .time = state->past.now,
				  .duration = state->past.now - start,
				  .cpu = cpu,
				  .thread = past_identity(&state->past, thread) };
}

static void add_waker(struct delay_finder *state, struct resolved *item, struct sched_thread *waker)
{
	item->waker = waker ? past_identity(&state->past, waker) : NULL;
}

int finder_emit_state(struct delay_finder *state, struct sched_thread *thread, bool unfinished,
		      struct error *err)
{
	const struct period *period = past_current(thread);

	if (!period || !(state->host->needs & NEEDS_STATES))
		return 0;

	struct resolved item = item_for(state, RESOLVED_STATE, thread, thread->since, period->cpu);
	struct state_span span = { .state = period->state,
				   .priority = thread->priority,
				   .is_outsider = thread->is_outsider,
				   .waker_cpu = UNKNOWN_CPU };

	if (period->state == THREAD_READY) {
		span.was_preempted = thread->reason == DELAY_PREEMPTED;
		span.waker_cpu = span.was_preempted ? UNKNOWN_CPU : thread->waker_cpu;
		span.timer_late = thread->timer_late;
		add_waker(state, &item, thread->waker);
	}
	item.unfinished = unfinished;
	item.state = &span;
	return emit(state, &item, err);
}

bool finder_wants_delays(const struct delay_finder *state, const struct sched_thread *thread)
{
	return !thread->is_outsider && (state->host->needs & (NEEDS_DELAYS | NEEDS_ANY_DELAYS));
}

/* The sleep before the delay that the thread is in, or NULL. */
static const struct period *last_sleep(const struct sched_thread *thread)
{
	size_t count = thread->periods.count;

	while (count && thread->periods.items[count - 1].state == THREAD_READY)
		count--;
	return count && thread->periods.items[count - 1].state == THREAD_ASLEEP
		       ? &thread->periods.items[count - 1]
		       : NULL;
}

/* Where a thread was running just before `time`, or an empty stack. */
static struct stack nearby_stack(struct delay_finder *state, const struct sched_thread *thread,
				 uint32_t number, uint64_t time)
{
	const struct cpu_past *cpu = past_cpu(&state->past, number);
	size_t count = COUNT_UNTIL(&cpu->witnesses, time);
	const struct sampled_stack *last = count ? &cpu->witnesses.items[count - 1] : NULL;

	return last && last->tid == thread->tid && last->time + NEARBY_SAMPLE > time
		       ? last->stack
		       : (struct stack){ 0 };
}

static struct stack stack_of_delay(struct delay_finder *state, struct sched_thread *thread,
				   bool *is_guess)
{
	const struct period *sleep = last_sleep(thread);

	if (sleep)
		return resting_place_of_sleep(&thread->places,
					      sleep->futex		      ? sleep->futex
					      : thread->reason == DELAY_TIMER ? SLEEP_FOR_TIMER
									      : SLEEP_FOR_OTHER,
					      is_guess);
	*is_guess = !thread->places.fresh.count;
	return *is_guess ? nearby_stack(state, thread, thread->waker_cpu, thread->since)
			 : thread->places.fresh;
}

int finder_emit_delay(struct delay_finder *state, struct sched_thread *thread, uint32_t cpu,
		      bool unfinished, struct error *err)
{
	struct resolved item =
		item_for(state, RESOLVED_DELAY, thread, thread->since - thread->timer_late, cpu);
	struct delay *delay = explainer_ask_delay(&state->explainer, thread);
	const struct period *sleep = last_sleep(thread);
	bool is_guess;

	item.stack = stack_of_delay(state, thread, &is_guess);
	item.text = delay_reason_name(thread->reason);
	item.unfinished = unfinished;
	item.delay = delay;
	add_waker(state, &item, thread->waker);
	delay->stack_is_guessed = is_guess && item.stack.count;
	if (emit(state, &item, err) < 0)
		return -1;
	if (!sleep || !sleep->futex || !sleep->waker || state->reader.has_locks)
		return 0;

	/* Without --locks, a wait for one is told only where the scheduler has lengthened it. */
	item.type = RESOLVED_LOCK;
	item.duration = item.time - sleep->start;
	item.lock_address = sleep->futex;
	delay = explainer_ask_lock(&state->explainer, thread, sleep->start);
	delay->stack_is_guessed = is_guess && item.stack.count;
	if (delay->holder_kept < item.duration / KEPT_SHARE)
		return 0;
	item.text = lock_name_in_process(&state->lock_names, item.thread, sleep->futex);
	return emit(state, &item, err);
}

/* Such a thread is not held up by a softirq: that is its work. */
static bool serves_interrupts(const struct sched_thread *thread)
{
	return text_after(thread->comm, "ksoftirqd/") || text_after(thread->comm, "ktimers/") ||
	       text_after(thread->comm, "irq/");
}

int finder_emit_interruption(struct delay_finder *state, struct sched_thread *thread,
			     uint32_t number, uint64_t start, struct error *err)
{
	if (state->past.now - start < LONG_INTERRUPTION || !finder_wants_delays(state, thread) ||
	    serves_interrupts(thread))
		return 0;

	struct resolved item = item_for(state, RESOLVED_DELAY, thread, start, number);
	struct delay *delay = explainer_ask_interruption(&state->explainer, thread, number, start);

	item.stack = nearby_stack(state, thread, number, start);
	item.text = delay_reason_name(DELAY_INTERRUPTED);
	item.delay = delay;
	delay->stack_is_guessed = item.stack.count;
	return emit(state, &item, err);
}
