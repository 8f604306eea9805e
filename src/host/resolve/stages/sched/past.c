#include "host/resolve/stages/sched/past.h"

/*
 * A CPU's past is kept for the last two seconds, since a late timer and a lock look back, and for
 * as long as any thread has been waiting. Beyond these counts it is unknown.
 */
#define KEPT_TIME (2 * SECOND)
#define MOST_OCCUPANTS (1 << 20)
#define MOST_PERIODS 1024
#define MOST_WITNESSES 16384
#define MOST_REFILLS 4096
#define LEAST_TRIMMED 4096

#define DROP_FIRST(vector, dropped)                                                                \
	drop_first((vector)->items, &(vector)->count, sizeof(*(vector)->items), dropped)

static void drop_first(void *items, size_t *count, size_t size, size_t dropped)
{
	*count -= dropped;
	if (dropped)
		memmove(items, (char *)items + dropped * size, *count * size);
}

static void release_past(struct sched_thread *thread)
{
	free(thread->periods.items);
	memset(&thread->periods, 0, sizeof(thread->periods));
}

void past_free(struct sched_past *past)
{
	for (size_t i = 0; i < past->threads.count; i++) {
		release_past(past->threads.items[i]);
		free(past->threads.items[i]);
	}
	for (size_t i = 0; i < past->cpus.count; i++) {
		free(past->cpus.items[i].occupants.items);
		free(past->cpus.items[i].witnesses.items);
	}
	free(past->threads.items);
	free(past->cpus.items);
	free(past->refills.items);
	map_free(&past->by_tid);
	map_free_values(&past->throttles, free);
}

void past_forget(struct sched_past *past)
{
	past->losses++;
	past->known_since = past->now;
	for (size_t i = 0; i < past->cpus.count; i++) {
		struct cpu_past *cpu = &past->cpus.items[i];

		cpu->occupants.count = cpu->trimmed_count = 0;
		cpu->entered[0] = cpu->entered[1] = cpu->switched = 0;
		cpu->has_switched = false;
	}
}

struct cpu_past *past_cpu(struct sched_past *past, uint32_t cpu)
{
	while (past->cpus.count <= cpu)
		*VECTOR_ADD(&past->cpus) = (struct cpu_past){ 0 };
	return &past->cpus.items[cpu];
}

struct sched_thread *past_thread(struct sched_past *past, uint32_t tid)
{
	union map_value *slot = map_slot(&past->by_tid, tid, 0);
	struct sched_thread *thread = slot->pointer;

	if (!thread) {
		thread = slot->pointer = *VECTOR_ADD(&past->threads) =
			HEAP_NEW(struct sched_thread);
		thread->tid = tid;
		thread->priority = UNKNOWN_PRIORITY;
	}
	if (thread->losses != past->losses)
		thread->periods.count = 0;
	thread->losses = past->losses;
	return thread;
}

const struct thread *past_identity(struct sched_past *past, struct sched_thread *thread)
{
	const struct thread *known = thread->thread;

	if (!known)
		known = stage_find_thread(past->host, thread->tid);
	if (!known)
		known = stage_thread(past->host, thread->tid, thread->tid);
	/* The records of names may be of the target alone. */
	if (thread->comm[0] && (known->comm[0] == ':' ||
				(thread->is_outsider && !text_after(known->comm, thread->comm))))
		stage_name_thread(past->host, known, thread->comm);
	return known;
}

void past_retire(struct sched_past *past, struct sched_thread *thread)
{
	thread->thread = past_identity(past, thread);
	map_remove(&past->by_tid, thread->tid, 0);

	/* It may have been the holder of a lock whose waiter has not run yet. */
	struct sched_thread **oldest = &past->retired[past->retired_count++ % RETIRED_THREADS];

	if (*oldest)
		release_past(*oldest);
	*oldest = thread;
}

void past_enter_state(struct sched_past *past, struct sched_thread *thread, enum thread_state state,
		      uint32_t cpu)
{
	if (thread->periods.count == MOST_PERIODS)
		DROP_FIRST(&thread->periods, MOST_PERIODS / 2);
	*VECTOR_ADD(&thread->periods) = (struct period){ .start = past->now,
							 .cpu = cpu,
							 .priority = (int16_t)thread->priority,
							 .state = (uint8_t)state };
}

static uint64_t oldest_needed(const struct sched_past *past)
{
	uint64_t oldest = past->now - min_u64(past->now, KEPT_TIME);

	for (size_t i = 0; i < past->by_tid.capacity; i++) {
		const struct sched_thread *thread = past->by_tid.entries[i].value.pointer;
		const struct period *period = thread ? past_current(thread) : NULL;

		if (period && thread->losses == past->losses && period->state == THREAD_READY)
			oldest = min_u64(oldest, thread->since - thread->timer_late);
	}
	return oldest;
}

static void trim(struct sched_past *past, struct cpu_past *cpu)
{
	size_t count = cpu->occupants.count;

	if (count < 2 * cpu->trimmed_count + LEAST_TRIMMED + past->by_tid.capacity)
		return;

	size_t old = COUNT_UNTIL(&cpu->occupants, oldest_needed(past));

	DROP_FIRST(&cpu->occupants,
		   max_size(old - (old > 0), count - min_size(count, MOST_OCCUPANTS / 2)));
	cpu->trimmed_count = cpu->occupants.count;
}

static struct cpu_turn occupant_for(uint64_t start, struct sched_thread *thread)
{
	return (struct cpu_turn){ .start = start,
				  .thread = thread,
				  .priority = (int16_t)(thread ? thread->priority : 0),
				  .kind = thread ? CAUSE_THREAD : CAUSE_IDLE };
}

/* Says anew who has run since the last switch. A NULL `known` stands for the unknown. */
static void correct_last_run(struct cpu_past *cpu, const struct cpu_turn *known)
{
	for (size_t i = cpu->occupants.count;
	     i-- && cpu->occupants.items[i].start >= cpu->switched;) {
		struct cpu_turn *occupant = &cpu->occupants.items[i];
		uint64_t start = occupant->start;

		if (occupant->name)
			continue;
		*occupant = known ? *known : (struct cpu_turn){ .kind = CAUSE_UNKNOWN };
		occupant->start = start;
	}
}

bool past_switch(struct sched_past *past, uint32_t number, struct sched_thread *previous,
		 struct sched_thread *next)
{
	struct cpu_past *cpu = past_cpu(past, number);
	struct cpu_turn leaving = occupant_for(past->known_since, previous);
	bool agrees = !cpu->has_switched || cpu->running == previous;

	/* What is on the CPU when the events begin has been there since. */
	if (!cpu->occupants.count)
		*VECTOR_ADD(&cpu->occupants) = leaving;
	/* No event tells when a running thread's priority changes, so the higher one holds. */
	if (!cpu->has_switched || !agrees ||
	    leaving.priority < cpu->occupants.items[cpu->occupants.count - 1].priority)
		correct_last_run(cpu, agrees ? &leaving : NULL);
	trim(past, cpu);
	*VECTOR_ADD(&cpu->occupants) = occupant_for(past->now, next);
	cpu->running = next;
	cpu->switched = past->now;
	cpu->has_switched = true;
	cpu->entered[0] = cpu->entered[1] = 0;
	return agrees;
}

void past_interrupt(struct sched_past *past, uint32_t number, struct cpu_turn interrupt)
{
	struct cpu_past *cpu = past_cpu(past, number);

	trim(past, cpu);
	if (!cpu->occupants.count)
		*VECTOR_ADD(&cpu->occupants) =
			(struct cpu_turn){ .start = past->known_since, .kind = CAUSE_UNKNOWN };

	struct cpu_turn resumed = cpu->occupants.items[cpu->occupants.count - 1];
	/* No interrupt reaches back across a switch, or across one that is as hard. */
	size_t inner = cpu->occupants.count;

	interrupt.start =
		max_u64(interrupt.start, max_u64(cpu->switched, cpu->occupants.items[0].start));
	for (struct cpu_turn *last;
	     (last = &cpu->occupants.items[inner - 1])->start > interrupt.start; inner--) {
		const struct cpu_turn *before = last - 1;

		if (before->name &&
		    (before->kind == interrupt.kind || interrupt.kind == CAUSE_IRQ)) {
			interrupt.start = last->start;
			break;
		}
	}
	VECTOR_RESERVE(&cpu->occupants, cpu->occupants.count + 2);

	struct cpu_turn *items = cpu->occupants.items;

	interrupt.thread = resumed.thread;
	interrupt.priority = resumed.priority;
	memmove(items + inner + 1, items + inner,
		(cpu->occupants.count++ - inner) * sizeof(*items));
	items[inner] = interrupt;
	for (size_t i = inner + 1; i < cpu->occupants.count; i++) {
		interrupt.start = items[i].start;
		if (!items[i].name)
			items[i] = interrupt;
	}
	resumed.start = past->now;
	items[cpu->occupants.count++] = resumed;
}

void past_witness(struct sched_past *past, uint32_t number, struct sampled_stack witness)
{
	struct cpu_past *cpu = past_cpu(past, number);

	if (cpu->witnesses.count == MOST_WITNESSES)
		DROP_FIRST(&cpu->witnesses, MOST_WITNESSES / 2);
	*VECTOR_ADD(&cpu->witnesses) = witness;
}

void past_note_throttle(struct sched_past *past, uint32_t pid, const char *cgroup, uint64_t time)
{
	union map_value *slot = map_slot(&past->throttles, pid, 0);

	if (!slot->pointer)
		slot->pointer = HEAP_NEW(struct throttle_news);
	*(struct throttle_news *)slot->pointer = (struct throttle_news){ time, cgroup };
}

void past_refill(struct sched_past *past, enum throttle throttle)
{
	if (past->refills.count == MOST_REFILLS)
		DROP_FIRST(&past->refills, MOST_REFILLS / 2);
	*VECTOR_ADD(&past->refills) = (struct refill){ past->now, throttle };
}
