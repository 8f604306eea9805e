#include "host/resolve/stages/sched/causes.h"

/* A CPU that stays idle, or with a lesser thread, for this long is not merely slow to switch. */
#define WITHHELD_WITH_REFILL (200 * MICROSECOND)
#define WITHHELD_WITHOUT_REFILL MILLISECOND
#define WAKEUP_IN_FLIGHT (100 * MICROSECOND)
#define THROTTLE_NEWS_LASTS SECOND

/* A hypervisor or firmware can stop a CPU as it leaves idle, but seldom between many interrupts. */
#define MOST_STALLS 3

#define LEADER UINT64_MAX /* as the second key of a vote: the count of the one that leads */

void causes_clear(struct cause_list *list)
{
	list->causes.count = 0;
	map_free(&list->places);
	map_free(&list->votes);
}

void causes_free(struct cause_list *list)
{
	causes_clear(list);
	free(list->causes.items);
}

/* Whether the candidate leads now. */
static bool vote(struct cause_list *list, uint64_t key, uint64_t candidate, uint64_t weight)
{
	uint64_t total = map_slot(&list->votes, key, candidate)->number += weight;

	if (total <= map_get(&list->votes, key, LEADER).number)
		return false;
	map_slot(&list->votes, key, LEADER)->number = total;
	return true;
}

/* Extends the hash of a path by a stack's function at a depth, or by the stack's end. */
static uint64_t path_through(uint64_t path, struct stack stack, size_t depth)
{
	return hash_u64(path + 1 +
			(depth < stack.count
				 ? stack.frames[stack.count - 1 - depth]->function->id + 1
				 : 0));
}

void causes_vote_for_stack(struct cause_list *list, uint64_t key, struct stack candidate,
			   struct stack *stack)
{
	uint64_t path = 0, leaders_path = 0;
	bool have_parted = false, wins = false;

	/* From the root inward, each function gets a vote among the callees of the one before. */
	for (size_t depth = 0; depth <= candidate.count; depth++) {
		path = path_through(path, candidate, depth);
		leaders_path = path_through(leaders_path, *stack, depth);

		uint64_t votes = ++map_slot(&list->votes, key, path)->number;

		if (!have_parted && path != leaders_path)
			wins = votes > map_get(&list->votes, key, leaders_path).number;
		have_parted |= path != leaders_path;
	}
	if (wins)
		*stack = candidate;
}

/* `identity` tells it from other causes of its kind. The pointer lasts until the next call. */
static struct cause *charge(struct cause_list *list, struct cause model, const void *identity,
			    uint64_t start, uint64_t end)
{
	union map_value *slot = map_slot(&list->places, (uintptr_t)identity, model.kind);

	if (!slot->number) {
		model.first = start;
		*VECTOR_ADD(&list->causes) = model;
		slot->number = list->causes.count;
	}

	struct cause *cause = &list->causes.items[slot->number - 1];

	if (model.priority < cause->priority)
		cause->priority = model.priority;
	cause->first = min_u64(cause->first, start);
	cause->duration += end - start;
	cause->count++;
	return cause;
}

/* With PREEMPT_RT or `threadirqs`, a thread "irq/24-eth0" does the work of an interrupt. */
static struct cause cause_of(struct cause_list *list, const struct cpu_turn *occupant)
{
	struct cause cause = { .kind = occupant->kind, .name = occupant->name };

	if (occupant->kind == CAUSE_IDLE || occupant->kind == CAUSE_UNKNOWN)
		cause.name = occupant->kind == CAUSE_IDLE ? "leaving idle" : "unknown";
	if (occupant->kind != CAUSE_THREAD)
		return cause;
	cause.thread = past_identity(list->past, occupant->thread);
	cause.name = cause.thread->comm;
	cause.priority = occupant->priority;

	const char *number = text_after(cause.name, "irq/");

	if (number && strspn(number, "0123456789") && number[strspn(number, "0123456789")] == '-')
		cause.kind = CAUSE_IRQ;
	return cause;
}

static const void *identity_of(const struct cpu_turn *occupant)
{
	return occupant->kind == CAUSE_THREAD ? (const void *)occupant->thread : occupant->name;
}

/* The clock that takes a sample is an interrupt itself: the sample shows what that interrupted. */
static void add_stacks(struct cause_list *list, const struct cpu_past *cpu,
		       struct awaited_span span)
{
	for (size_t i = COUNT_UNTIL(&cpu->witnesses, span.start);
	     i < cpu->witnesses.count && cpu->witnesses.items[i].time <= span.end; i++) {
		const struct sampled_stack *witness = &cpu->witnesses.items[i];
		size_t at = COUNT_UNTIL(&cpu->occupants, witness->time);

		while (at && cpu->occupants.items[at - 1].kind == CAUSE_IRQ)
			at--;

		const struct cpu_turn *occupant = at ? &cpu->occupants.items[at - 1] : NULL;

		if (!occupant || (occupant->thread ? occupant->thread->tid : 0) != witness->tid)
			continue;

		uint64_t place = map_get(&list->places, (uintptr_t)identity_of(occupant),
					 cause_of(list, occupant).kind)
					 .number;

		if (place && (occupant->kind == CAUSE_THREAD || occupant->kind == CAUSE_SOFTIRQ))
			causes_vote_for_stack(list, 2 * place, witness->stack,
					      &list->causes.items[place - 1].stack);
	}
}

static uint64_t end_of(const struct cpu_past *cpu, size_t at, uint64_t latest)
{
	return at + 1 < cpu->occupants.count ? min_u64(cpu->occupants.items[at + 1].start, latest)
					     : latest;
}

void causes_add_occupants(struct cause_list *list, struct awaited_span span)
{
	static const struct cpu_turn unknown = { .kind = CAUSE_UNKNOWN };
	const struct cpu_past *cpu = past_cpu(list->past, span.cpu);
	size_t next = COUNT_UNTIL(&cpu->occupants, span.start);

	for (uint64_t time = span.start, end; time < span.end; time = max_u64(time, end), next++) {
		const struct cpu_turn *occupant = next ? &cpu->occupants.items[next - 1] : &unknown;

		end = end_of(cpu, next - 1, span.end);
		if (end <= time)
			continue;
		/* Events are missing if the thread seems to have run while it waited. */
		if (occupant->kind == CAUSE_THREAD && occupant->thread == span.waiter)
			occupant = &unknown;

		struct cause *cause =
			charge(list, cause_of(list, occupant), identity_of(occupant), time, end);
		uint64_t place = (uint64_t)(cause - list->causes.items) + 1;

		if (occupant->timer &&
		    vote(list, 2 * place + 1, (uintptr_t)occupant->timer, end - time))
			cause->detail = occupant->timer;
	}
	add_stacks(list, cpu, span);
}

/* Whether the scheduler would have preferred the waiter, had it been allowed to. */
static bool yields_to(const struct cpu_turn *occupant, int priority)
{
	if (occupant->kind != CAUSE_THREAD)
		return occupant->kind == CAUSE_IDLE;
	/* The kernel's migration threads have priority 0, and go before all others. */
	if (priority == DEADLINE_PRIORITY)
		return occupant->priority > 0;
	return priority_is_realtime(priority) && !priority_is_realtime(occupant->priority);
}

/* What a span shows of a throttle. */
struct withholding {
	uint64_t start; /* when the CPU was first seen to pass the waiter over */
	uint64_t end;
	uint64_t time;	       /* in which it did */
	uint64_t after_choice; /* the part of that after a switch, or after idling on and on */
};

static struct withholding find_withholding(const struct cpu_past *cpu, struct awaited_span span)
{
	struct withholding found = { .start = UINT64_MAX };
	size_t first = COUNT_UNTIL(&cpu->occupants, span.start), idle_spells = 0;

	for (size_t at = first - (first > 0);
	     at < cpu->occupants.count && cpu->occupants.items[at].start < span.end; at++) {
		const struct cpu_turn *occupant = &cpu->occupants.items[at];
		uint64_t start = max_u64(occupant->start, span.start);
		bool was_chosen = at && occupant[-1].thread != occupant->thread;

		if (!yields_to(occupant, span.priority))
			continue;
		found.start = min_u64(found.start, start);
		found.end = end_of(cpu, at, span.end);
		found.time += found.end - start;
		idle_spells +=
			occupant->kind == CAUSE_IDLE && found.end - start >= WITHHELD_WITH_REFILL;
		/* A thread that is preempted is on the CPU's queue at once. */
		if (found.after_choice || idle_spells > MOST_STALLS ||
		    (was_chosen && (occupant->start == span.start ||
				    occupant->start > span.start + WAKEUP_IN_FLIGHT)))
			found.after_choice += found.end - start;
	}
	return found;
}

/* The last time in the span at which such threads got a new quota, or 0. */
static uint64_t find_refill(const struct sched_past *past, struct awaited_span span,
			    enum throttle throttle)
{
	for (size_t i = COUNT_UNTIL(&past->refills, span.end);
	     i-- && past->refills.items[i].time > span.start;) {
		if (past->refills.items[i].throttle == throttle)
			return past->refills.items[i].time;
	}
	return 0;
}

/*
 * No tracepoint tells of a throttle. It shows in a CPU that passes a ready thread over, in the
 * timer that ends it, and in the cgroup's counters. Any two will do, or the first where it is
 * beyond doubt.
 */
void causes_add_wait(struct cause_list *list, struct awaited_span span)
{
	static const char *const names[] = { [THROTTLE_CGROUP] = "throttled cgroup",
					     [THROTTLE_REALTIME] = "throttled real-time threads" };
	enum throttle throttle =
		priority_is_realtime(span.priority) ? THROTTLE_REALTIME : THROTTLE_CGROUP;
	const struct throttle_news *news =
		map_get(&list->past->throttles, past_identity(list->past, span.waiter)->pid, 0)
			.pointer;
	struct withholding withheld = find_withholding(past_cpu(list->past, span.cpu), span);
	uint64_t refill = find_refill(list->past, span, throttle);
	const char *cgroup =
		throttle == THROTTLE_CGROUP && news && news->time + THROTTLE_NEWS_LASTS > span.end
			? news->cgroup
			: NULL;
	bool passed_over = withheld.time >= WITHHELD_WITH_REFILL;

	if ((refill != 0) + (cgroup != NULL) + passed_over < 2 &&
	    withheld.after_choice < WITHHELD_WITHOUT_REFILL) {
		causes_add_occupants(list, span);
		return;
	}

	struct awaited_span before = span, after = span;

	before.end = passed_over ? withheld.start : span.start;
	after.start = refill > before.end ? refill : max_u64(withheld.end, before.end);
	causes_add_occupants(list, before);
	charge(list,
	       (struct cause){ .kind = CAUSE_IDLE,
			       .throttle = throttle,
			       .name = names[throttle],
			       .detail = cgroup },
	       names[throttle], before.end, after.start);
	causes_add_occupants(list, after);
}

static int longest_first(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	if (a->duration != b->duration)
		return a->duration < b->duration ? 1 : -1;
	return (a->first > b->first) - (a->first < b->first);
}

void causes_sort(struct cause_list *list)
{
	if (list->causes.count)
		qsort(list->causes.items, list->causes.count, sizeof(struct cause), longest_first);
}
