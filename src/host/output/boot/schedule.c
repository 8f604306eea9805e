#include "host/output/boot/schedule.h"

#include "base/text.h"
#include "host/output/common/by_id.h"
#include "host/output/common/sample_facts.h"

#define WRAPPER_FRAMES 3 /* that a C library may have around a system call */

/* Bits of prev_state. Before Linux 4.14 an idle kernel thread has the second and the third. */
#define STATE_INTERRUPTIBLE 0x1
#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_NO_LOAD 0x400

struct value field_named(const struct resolved *sample, const char *name)
{
	for (size_t i = 0; i < sample->fields.count; i++) {
		if (text_equal(sample->fields.items[i].name, name))
			return sample->fields.items[i];
	}
	return (struct value){ 0 };
}

void schedule_see_thread(struct timeline *timeline, const struct thread *thread)
{
	BY_ID(&timeline->thread_states, thread->id)->thread = thread;
	map_slot(&timeline->threads_by_tid, thread->tid, 0)->number = thread->id + 1;
}

static struct thread_schedule *state_of(struct timeline *timeline, uint64_t tid)
{
	uint64_t number = map_get(&timeline->threads_by_tid, tid, 0).number;

	return tid && number ? &timeline->thread_states.items[number - 1] : NULL;
}

static void add_span(struct timeline *timeline, const struct thread *thread, struct span span)
{
	struct boot_process *process = BY_ID(&timeline->processes, thread->process->id);

	if (span.start < span.end)
		*VECTOR_ADD(&process->spans) = span;
}

static uint32_t add_stack(struct timeline *timeline, const struct thread *thread,
			  enum activity activity, const struct stack *stack)
{
	struct call_tree *tree = &timeline->stacks;
	uint32_t process = call_tree_child(tree, CALL_TREE_ROOT, thread->process->id);

	for (size_t i = 0; i < stack->count; i++)
		*BY_ID(&timeline->frames, stack->frames[i]->function->id) = stack->frames[i];
	return call_tree_add_functions(tree, call_tree_child(tree, process, activity), stack);
}

static void weigh_stack(struct timeline *timeline, uint32_t node, uint64_t time)
{
	for (; node != CALL_TREE_ROOT; node = timeline->stacks.nodes.items[node].parent)
		*BY_ID(&timeline->stack_times, node) += time;
}

void schedule_add_sample(struct timeline *timeline, const struct resolved *sample)
{
	uint64_t duration = min_u64(sample_duration(sample), sample->time);

	if (!duration || !sample->thread->pid || sample_is_off_cpu(sample))
		return;
	add_span(timeline, sample->thread,
		 (struct span){ sample->time - duration, sample->time, ACTIVITY_SAMPLED });
	weigh_stack(timeline, add_stack(timeline, sample->thread, ACTIVITY_CPU, &sample->stack),
		    duration);
}

/* Goes by the kernel's frames, or where there are none by the C library's innermost. */
static enum activity reason_for_sleep(const struct stack *stack, size_t user_frames)
{
	static const struct {
		const char *function;
		enum activity activity;
	} reasons[] = {
		{ "nanosleep", ACTIVITY_TIMER }, { "do_wait", ACTIVITY_CHILD },
		{ "wait4", ACTIVITY_CHILD },	 { "sigsuspend", ACTIVITY_CHILD },
		{ "pipe_read", ACTIVITY_PIPE },	 { "pipe_write", ACTIVITY_PIPE },
	};
	enum activity activity = ACTIVITY_UNKNOWN;

	for (size_t i = 0; i < stack->count && (stack->frames[i]->kernel || i < user_frames); i++) {
		const char *name = stack->frames[i]->function->name;

		for (size_t j = 0; name && j < COUNT_OF(reasons); j++) {
			if (strstr(name, reasons[j].function))
				return reasons[j].activity;
		}
		if (name && stack->frames[i]->kernel && !strstr(name, "sched"))
			activity = ACTIVITY_EVENT;
	}
	return activity;
}

void schedule_add_sleep(struct timeline *timeline, const struct resolved *sleep)
{
	enum activity activity = text_equal(sleep->text, "D")
					 ? ACTIVITY_IO
					 : reason_for_sleep(&sleep->stack, WRAPPER_FRAMES);

	timeline->knows_waits = true;
	add_span(timeline, sleep->thread,
		 (struct span){ sleep->time - sleep->duration, sleep->time, activity });
	weigh_stack(timeline, add_stack(timeline, sleep->thread, activity, &sleep->stack),
		    sleep->duration);
}

static void wake(struct timeline *timeline, struct thread_schedule *state, uint64_t time)
{
	if (!state || !state->asleep_since)
		return;
	add_span(timeline, state->thread,
		 (struct span){ state->asleep_since, time, state->activity });
	weigh_stack(timeline, state->stack, time - min_u64(time, state->asleep_since));
	state->asleep_since = 0;
}

void schedule_add_switch(struct timeline *timeline, const struct resolved *sample)
{
	uint64_t previous = field_named(sample, "prev_pid").number;
	uint64_t next = field_named(sample, "next_pid").number;
	uint64_t how = field_named(sample, "prev_state").number;

	if (sample->cpu >= MOST_CPUS)
		return;

	struct cpu_state *cpu = BY_ID(&timeline->cpu_states, sample->cpu);
	struct thread_schedule *leaving = state_of(timeline, previous);

	/* Where switches were lost, what ran in between is not known. */
	if (cpu->since && cpu->tid != previous)
		gaps_add(&timeline->gaps, cpu->since, sample->time);
	else if (leaving)
		add_span(timeline, leaving->thread,
			 (struct span){ cpu->since ? cpu->since
						   : max_u64(timeline->gaps.first_sample,
							     leaving->thread->start_time),
					sample->time, ACTIVITY_CPU });
	*cpu = (struct cpu_state){ sample->time, (uint32_t)next };
	wake(timeline, state_of(timeline, next), sample->time);
	if (!leaving)
		return;
	leaving->asleep_since = 0;
	if (!(how & (STATE_INTERRUPTIBLE | STATE_UNINTERRUPTIBLE)) || (how & STATE_NO_LOAD))
		return;
	leaving->asleep_since = sample->time;
	/* A MIPS kernel gives a tracepoint one frame of its own, at address 0. */
	bool has_chain = !sample->stack.count || sample->stack.frames[0]->address;

	leaving->activity =
		how & STATE_UNINTERRUPTIBLE
			? ACTIVITY_IO
			: reason_for_sleep(&sample->stack, has_chain ? 0 : 1 + WRAPPER_FRAMES);
	leaving->stack = add_stack(timeline, leaving->thread, leaving->activity, &sample->stack);
}

void schedule_complete(struct timeline *timeline)
{
	uint64_t last_switch = 0;

	/* Task records may go on after the memory has filled and the switches have stopped. */
	for (size_t i = 0; i < timeline->cpu_states.count; i++)
		last_switch = max_u64(last_switch, timeline->cpu_states.items[i].since);
	for (size_t i = 0; i < timeline->cpu_states.count; i++) {
		const struct cpu_state *cpu = &timeline->cpu_states.items[i];
		const struct thread_schedule *running = state_of(timeline, cpu->tid);

		if (running && !running->thread->end_time)
			add_span(timeline, running->thread,
				 (struct span){ cpu->since, last_switch, ACTIVITY_CPU });
	}
	for (size_t i = 0; i < timeline->thread_states.count; i++) {
		struct thread_schedule *state = &timeline->thread_states.items[i];

		if (state->thread && !state->thread->end_time)
			wake(timeline, state, last_switch);
	}
}
