#include "host/resolve/stages/sched/explain.h"

/* A chain may be a cycle, as when two threads take turns. These bound the work for one wait. */
#define LONGEST_CHAIN 8
#define MOST_STEPS 4096

#define INVERSION_SHARE 10 /* an inverter takes at least one part in this many of the wait */

void explainer_free(struct explainer *explainer)
{
	causes_free(&explainer->list);
	free(explainer->holders.items);
}

static struct explainer *begin(const struct delay *delay)
{
	struct explainer *explainer = CONTAINER_OF((struct delay *)delay, struct explainer, delay);

	causes_clear(&explainer->list);
	explainer->holders.count = 0;
	return explainer;
}

static struct explanation *conclude(struct explainer *explainer)
{
	causes_sort(&explainer->list);
	explainer->explanation =
		(struct explanation){ explainer->list.causes.items, explainer->list.causes.count,
				      explainer->holders.items, explainer->holders.count, NULL };
	return &explainer->explanation;
}

/* Goes through a thread's periods, each cut to a span of time. */
struct period_walk {
	struct sched_thread *thread;
	uint64_t from;
	uint64_t to;
	size_t next;
	const struct period *period;
	struct awaited_span span;
};

static struct period_walk walk_periods(struct sched_thread *thread, uint64_t from, uint64_t to)
{
	size_t count = COUNT_UNTIL(&thread->periods, from);

	return (struct period_walk){
		.thread = thread, .from = from, .to = to, .next = count - (count > 0)
	};
}

static bool next_period(struct period_walk *walk)
{
	size_t count = walk->thread->periods.count;

	if (walk->next == count || walk->thread->periods.items[walk->next].start >= walk->to)
		return false;

	const struct period *period = walk->period = &walk->thread->periods.items[walk->next++];

	walk->span = (struct awaited_span){ walk->thread, period->priority, period->cpu,
					    max_u64(period->start, walk->from),
					    walk->next < count ? min_u64(period[1].start, walk->to)
							       : walk->to };
	walk->span.end = max_u64(walk->span.end, walk->span.start);
	return true;
}

static const struct explanation *explain_delay(const struct delay *delay)
{
	struct explainer *explainer = begin(delay);
	struct sched_thread *thread = explainer->thread;

	/* The timer's interrupt came on the CPU that did the waking. */
	causes_add_occupants(&explainer->list,
			     (struct awaited_span){ thread, delay->priority, thread->waker_cpu,
						    thread->since - thread->timer_late,
						    thread->since });
	for (struct period_walk walk = walk_periods(thread, thread->since, explainer->end);
	     next_period(&walk);)
		causes_add_wait(&explainer->list, walk.span);
	return conclude(explainer);
}

static const struct explanation *explain_interruption(const struct delay *delay)
{
	struct explainer *explainer = begin(delay);

	causes_add_occupants(&explainer->list,
			     (struct awaited_span){ explainer->thread, delay->priority,
						    explainer->cpu, explainer->start,
						    explainer->end });
	return conclude(explainer);
}

/* One pass along the chains from a waiter. */
struct chain_walk {
	struct explainer *explainer;
	bool explains; /* or only adds up `kept` */
	uint64_t kept;
	unsigned steps;
};

static struct holder *holder_for(struct explainer *explainer, const struct period_walk *walk,
				 unsigned depth)
{
	const struct thread *thread = past_identity(explainer->list.past, walk->thread);

	for (size_t i = 0; i < explainer->holders.count; i++) {
		if (explainer->holders.items[i].thread == thread)
			return &explainer->holders.items[i];
	}
	*VECTOR_ADD(&explainer->holders) = (struct holder){ .thread = thread,
							    .priority = walk->span.priority,
							    .depth = depth };
	return &explainer->holders.items[explainer->holders.count - 1];
}

static void describe_holder(struct explainer *explainer, const struct period_walk *walk,
			    unsigned depth)
{
	struct holder *holder = holder_for(explainer, walk, depth);
	const struct awaited_span *span = &walk->span;
	const struct cpu_past *cpu = past_cpu(explainer->list.past, span->cpu);

	if (span->priority > holder->priority)
		holder->priority = span->priority;
	if (walk->period->state == THREAD_READY) {
		holder->kept += span->end - span->start;
		causes_add_wait(&explainer->list, *span);
	}
	if (walk->period->state != THREAD_RUNNING)
		return;
	holder->running += span->end - span->start;
	for (size_t i = COUNT_UNTIL(&cpu->witnesses, span->start);
	     i < cpu->witnesses.count && cpu->witnesses.items[i].time <= span->end; i++) {
		if (cpu->witnesses.items[i].tid == walk->thread->tid)
			causes_vote_for_stack(&explainer->list, (uintptr_t)walk->thread,
					      cpu->witnesses.items[i].stack, &holder->stack);
	}
}

/* The waiter has depth 0. Whatever its sleeps are for, they are those of the lock. */
static void follow(struct chain_walk *chain, struct period_walk walk, unsigned depth)
{
	while (chain->steps++ < MOST_STEPS && next_period(&walk)) {
		const struct period *period = walk.period;

		if (depth && period->state == THREAD_READY)
			chain->kept += walk.span.end - walk.span.start;
		if (depth && chain->explains)
			describe_holder(chain->explainer, &walk, depth);
		if (period->state == THREAD_ASLEEP && period->waker && (period->futex || !depth) &&
		    period->waker != chain->explainer->thread && depth < LONGEST_CHAIN)
			follow(chain, walk_periods(period->waker, walk.span.start, walk.span.end),
			       depth + 1);
	}
}

static uint64_t follow_chains(struct explainer *explainer, bool explains)
{
	struct chain_walk chain = { .explainer = explainer, .explains = explains };

	follow(&chain, walk_periods(explainer->thread, explainer->start, explainer->end), 0);
	return chain.kept;
}

static const struct explanation *explain_lock(const struct delay *delay)
{
	struct explainer *explainer = begin(delay);

	follow_chains(explainer, true);

	struct explanation *explanation = conclude(explainer);

	for (size_t i = 0; i < explanation->cause_count && !explanation->inverter; i++) {
		const struct cause *cause = &explanation->causes[i];

		if (cause->thread && cause->priority > delay->priority &&
		    cause->duration >= (explainer->end - explainer->start) / INVERSION_SHARE)
			explanation->inverter = cause;
	}
	return explanation;
}

static struct delay *ask(struct explainer *explainer, struct sched_thread *thread, uint64_t start,
			 const struct explanation *(*explain)(const struct delay *))
{
	const struct trigger_record *trigger = &explainer->trigger.record;

	explainer->thread = thread;
	explainer->start = start;
	explainer->end = explainer->list.past->now;
	explainer->delay = (struct delay){ .priority = thread->priority, .explain = explain };
	if ((trigger->flags & TRIGGER_LEADS) && text_equal(trigger->event, TRIGGER_DELAY) &&
	    trigger->time >= start && (trigger->time <= explainer->end || explainer->is_last))
		explainer->delay.trigger_tid = trigger->tid;
	return &explainer->delay;
}

struct delay *explainer_ask_delay(struct explainer *explainer, struct sched_thread *thread)
{
	struct delay *delay = ask(explainer, thread, thread->since, explain_delay);

	delay->reason = thread->reason;
	delay->timer_late = thread->timer_late;
	delay->timer_is_soft = thread->timer_is_soft;
	return delay;
}

struct delay *explainer_ask_interruption(struct explainer *explainer, struct sched_thread *thread,
					 uint32_t cpu, uint64_t start)
{
	struct delay *delay = ask(explainer, thread, start, explain_interruption);

	explainer->cpu = cpu;
	delay->reason = DELAY_INTERRUPTED;
	return delay;
}

struct delay *explainer_ask_lock(struct explainer *explainer, struct sched_thread *thread,
				 uint64_t start)
{
	struct delay *delay = ask(explainer, thread, start, explain_lock);

	delay->holder_kept = follow_chains(explainer, false);
	return delay;
}
