#include "host/output/boot/timeline.h"

#include "base/sort.h"
#include "base/text.h"
#include "host/output/boot/schedule.h"
#include "host/output/common/by_id.h"
#include "host/output/common/labels.h"

#define NAME_SIZE 256
#define KTHREADD_PID 2
#define ARROW " \xe2\x86\x92 "

/* A capture that began later than this after the kernel did is no picture of the kernel's start. */
#define LATEST_INIT (120 * SECOND)

/* The ptrace sampler sees an end at most this late, unless the machine is idle. */
#define POLLING_SLACK (20 * MILLISECOND)

static uint64_t property_number(const struct timeline *timeline, const char *key)
{
	const char *text = catalog_property(resolver_catalog(timeline->context->resolver), key);

	return text ? strtoull(text, NULL, 10) : 0;
}

static void add_program(struct timeline *timeline, const struct resolved *marker)
{
	struct boot_process *process = BY_ID(&timeline->processes, marker->thread->process->id);
	struct program *last = process->programs.count
				       ? &process->programs.items[process->programs.count - 1]
				       : NULL;

	/* busybox and systemd execute /proc/self/exe, and then say who they are. */
	if (text_after(marker->text, "exec "))
		*VECTOR_ADD(&process->programs) =
			(struct program){ marker->time, marker->thread->comm };
	else if (last && text_equal(last->name, "exe"))
		last->name = marker->thread->comm;
}

/* The kernel cuts a task's name to 15 bytes, and this event has the whole of it. */
static void complete_name(struct timeline *timeline, const struct resolved *exec)
{
	struct boot_process *process = BY_ID(&timeline->processes, exec->thread->process->id);
	struct value file = field_named(exec, "filename");
	struct label_buffer buffer;
	const char *name = text_base_name(value_label(&file, &buffer));

	if (!process->programs.count)
		return;

	struct program *last = &process->programs.items[process->programs.count - 1];

	if (text_after(name, last->name))
		last->name = string_pool_add(&timeline->names, name);
}

static void add_sample(struct timeline *timeline, const struct resolved *sample)
{
	const char *event = event_label(sample);

	if (text_after(event, "sched:sched_switch"))
		schedule_add_switch(timeline, sample);
	else if (text_after(event, "sched:sched_process_exec"))
		complete_name(timeline, sample);
	else if (text_after(event, "block:block_rq_issue"))
		*VECTOR_ADD(&timeline->transfers) =
			(struct transfer){ sample->time, field_named(sample, "bytes").number };
	else
		schedule_add_sample(timeline, sample);
}

bool timeline_add(struct timeline *timeline, const struct resolved *resolved)
{
	if (resolved->time && (!timeline->from || resolved->time < timeline->from))
		timeline->from = resolved->time;
	/* The kernel's log goes on while the capture is being saved. */
	if (resolved->type != RESOLVED_MARKER || resolved->thread || !timeline->gaps.first_sample)
		timeline->to = max_u64(timeline->to, resolved->time);
	timeline->lost += resolved_lost_records(resolved);
	gaps_see(&timeline->gaps, resolved);
	if (!resolved->thread)
		return resolved->type == RESOLVED_MARKER &&
		       kernel_steps_add_marker(&timeline->kernel, resolved,
					       property_number(timeline, PROPERTY_BOOT));
	schedule_see_thread(timeline, resolved->thread);
	if (resolved->type == RESOLVED_SAMPLE)
		add_sample(timeline, resolved);
	else if (resolved->type == RESOLVED_OFF_CPU && resolved->is_estimate)
		schedule_add_sleep(timeline, resolved);
	else if (resolved->type == RESOLVED_MARKER)
		add_program(timeline, resolved);
	return resolved->type == RESOLVED_SAMPLE &&
	       kernel_steps_add_sample(&timeline->kernel, resolved);
}

static const char *full_name(struct timeline *timeline, const struct boot_process *process)
{
	const char *comm = process->thread->comm, *last = NULL;
	char name[NAME_SIZE] = "";

	for (size_t i = 0; i <= process->programs.count; i++) {
		const char *next =
			i < process->programs.count ? process->programs.items[i].name : comm;
		size_t used = strlen(name);

		if (!last ||
		    !(next == comm ? text_after(last, comm) != NULL : text_equal(last, next)))
			text_format(name + used, sizeof(name) - used, "%s%s", last ? ARROW : "",
				    next);
		last = next;
	}
	return string_pool_add(&timeline->names, name);
}

const char *boot_process_name_at(const struct boot_process *process, uint64_t time)
{
	const struct program *programs = process->programs.items;
	size_t count = count_up_to(programs, process->programs.count, sizeof(*programs), time);

	return count ? programs[count - 1].name : process->thread->comm;
}

static bool chooses_threads(const struct filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count;
}

uint64_t timeline_known_time(const struct timeline *timeline, struct span span)
{
	uint64_t length = span.end - min_u64(span.start, span.end);

	/* Another CPU's loss says nothing about this run, and a sampled sleep was seen. */
	if (span.activity == ACTIVITY_CPU || timeline->is_polled)
		return length;
	return length - gaps_within(&timeline->gaps, span.start, span.end);
}

/* Switches tell CPU time exactly, but only when those of all threads are there. */
static void sum_spans(const struct timeline *timeline, struct boot_process *process,
		      bool by_switches)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->spans.count; i++) {
		struct span span = process->spans.items[i];

		if (!timeline->is_polled && by_switches == (span.activity == ACTIVITY_SAMPLED))
			continue;
		if (span.activity == ACTIVITY_SAMPLED)
			span.activity = ACTIVITY_CPU;
		process->totals[span.activity] += timeline_known_time(timeline, span);
		process->spans.items[kept++] = span;
	}
	process->spans.count = kept;
	process->is_sampled = !by_switches;
}

static bool is_kernel_thread(const struct thread *thread)
{
	return thread->pid == KTHREADD_PID ||
	       (thread->parent && thread->parent->pid == KTHREADD_PID);
}

static bool is_worth_showing(const struct timeline *timeline, const struct boot_process *process)
{
	const struct thread *thread = process->thread;

	if (!thread->pid || thread->pid == UINT32_MAX || process->start > process->end)
		return false;
	if (process->programs.count)
		return true;
	if (is_kernel_thread(thread))
		return process->totals[ACTIVITY_CPU] + process->totals[ACTIVITY_IO] >=
		       5 * MILLISECOND;
	return process->spans.count ||
	       !chooses_threads(&timeline->context->resolver_options->filter);
}

static void complete_process(struct timeline *timeline, const struct thread *thread,
			     bool by_switches)
{
	struct boot_process *process = &timeline->processes.items[thread->id];
	uint64_t start = thread->start_time ? thread->start_time : timeline->init_time;

	process->thread = thread;
	process->start = max_u64(start, timeline->from);
	process->ended = thread->end_time && thread->end_time <= timeline->to;
	process->end = process->ended ? thread->end_time : timeline->to;
	process->name = full_name(timeline, process);
	process->parent = thread->parent ? &timeline->processes.items[thread->parent->id] : NULL;
	process->unsampled = gaps_within(&timeline->gaps, process->start, process->end);
	sum_spans(timeline, process, by_switches);
	process->shown = is_worth_showing(timeline, process);
}

/*
 * A process that /proc showed at the start and whose fork was recorded too appears twice. This
 * hides the first.
 */
static void hide_doubles(struct timeline *timeline)
{
	struct map forked = { 0 };

	for (size_t id = timeline->processes.count; id-- > 0;) {
		struct boot_process *process = &timeline->processes.items[id];
		const struct thread *thread = process->thread;

		if (thread && thread->start_time)
			map_slot(&forked, thread->pid, 0)->number = 1;
		else if (thread && !thread->end_time && map_get(&forked, thread->pid, 0).number)
			process->shown = false;
	}
	map_free(&forked);
}

/* Of a script and its last command, polling may well find the script gone first. */
static void end_parents_last(struct timeline *timeline)
{
	for (size_t id = timeline->processes.count; id-- > 0;) {
		const struct boot_process *process = &timeline->processes.items[id];
		struct boot_process *parent = process->parent;

		if (parent && process->ended && process->end - parent->end < POLLING_SLACK)
			parent->end = process->end;
	}
}

/* A parent is older than its children, so going backwards leaves each list in order. */
static void link_family(struct timeline *timeline)
{
	for (size_t id = timeline->processes.count; id-- > 0;) {
		struct boot_process *process = &timeline->processes.items[id];

		if (!process->shown)
			continue;
		while (process->parent && !process->parent->shown)
			process->parent = process->parent->parent;

		struct boot_process **first =
			process->parent ? &process->parent->first_child : &timeline->first_root;

		process->next_sibling = *first;
		*first = process;
		timeline->shown_count++;
	}
}

static void choose_period(struct timeline *timeline)
{
	const struct thread *thread;

	timeline->init_time = property_number(timeline, PROPERTY_BOOT);
	if (timeline->context->resolver_options->filter.time)
		return;
	for (size_t id = 0; (thread = resolver_thread_at(timeline->context->resolver, id)); id++)
		timeline->to = max_u64(timeline->to, max_u64(thread->start_time, thread->end_time));
	if (timeline->init_time > LATEST_INIT)
		timeline->from =
			max_u64(timeline->from, min_u64(timeline->init_time, timeline->to));
	else if (timeline->from < timeline->init_time)
		timeline->from = 0;
}

/* Among the samples that a filter lets through, a silence says nothing about the recorder. */
static void find_gaps(struct timeline *timeline)
{
	struct filter filter = timeline->context->resolver_options->filter;
	struct gaps *gaps = &timeline->gaps;

	filter.time = NULL;
	timeline->has_all_switches = timeline->cpu_states.count && !filter_is_set(&filter);
	if (!filter_is_set(&filter)) {
		gaps_complete(gaps, timeline->from, timeline->to, timeline->has_all_switches);
		return;
	}
	gaps->spans.count = 0;
	gaps_complete(gaps, timeline->from, min_u64(timeline->init_time, timeline->to), false);
}

void timeline_complete(struct timeline *timeline)
{
	const struct resolver *resolver = timeline->context->resolver;
	bool by_switches = timeline->cpu_states.count &&
			   !chooses_threads(&timeline->context->resolver_options->filter);
	const struct thread *thread;
	size_t count = 0;

	timeline->recorder_cpu = property_number(timeline, PROPERTY_RECORDER_CPU);
	timeline->knows_waits |= timeline->cpu_states.count > 0;
	timeline->is_polled = catalog_property(resolver_catalog(resolver), PROPERTY_SAMPLER);
	choose_period(timeline);
	timeline->cpus =
		(unsigned)max_u64(min_u64(property_number(timeline, PROPERTY_CPUS), UINT16_MAX), 1);
	schedule_complete(timeline);
	find_gaps(timeline);
	while (resolver_thread_at(resolver, count))
		count++;
	(void)BY_ID(&timeline->processes, count);
	for (size_t id = 0; (thread = resolver_thread_at(resolver, id)); id++) {
		if (thread->process == thread)
			complete_process(timeline, thread, by_switches);
	}
	if (timeline->is_polled)
		end_parents_last(timeline);
	hide_doubles(timeline);
	link_family(timeline);
	kernel_steps_complete(&timeline->kernel, timeline->gaps.first_sample);
}

struct boot_process *timeline_next(const struct boot_process *process, unsigned *depth)
{
	if (process->first_child) {
		++*depth;
		return process->first_child;
	}
	for (; !process->next_sibling && process->parent; process = process->parent)
		--*depth;
	return process->next_sibling;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t id = 0; id < timeline->processes.count; id++) {
		free(timeline->processes.items[id].programs.items);
		free(timeline->processes.items[id].spans.items);
	}
	free(timeline->processes.items);
	kernel_steps_free(&timeline->kernel);
	gaps_free(&timeline->gaps);
	free(timeline->transfers.items);
	string_pool_free(&timeline->names);
	call_tree_free(&timeline->stacks);
	free(timeline->stack_times.items);
	free(timeline->frames.items);
	free(timeline->cpu_states.items);
	free(timeline->thread_states.items);
	map_free(&timeline->threads_by_tid);
}
