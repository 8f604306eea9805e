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

bool kernel_step_parse(const char *text, char *name, size_t size, bool *probe)
{
	const char *function = text_after(text, "initcall_finish: func=");
	const char *result = strstr(text, " returned ");

	if (!function && result)
		function = text_after(text, "initcall ");
	*probe = !function;
	if (function) {
		text_format(name, size, "%.*s", (int)strcspn(function, "+ "), function);
		return true;
	}
	if (!result || !text_ends_with(text, " usecs") ||
	    !(text_after(text, "probe of ") || strstr(text, ": probe with driver ")))
		return false;
	text_format(name, size, "%.*s", (int)(result - text), text);
	return true;
}

static void add_step(struct timeline *timeline, const struct resolved *marker)
{
	struct kernel_step step = { .duration = marker->duration,
				    .start = marker->time -
					     min_u64(marker->time, marker->duration) };
	char name[NAME_SIZE];

	if (!kernel_step_parse(marker->text, name, sizeof(name), &step.probe))
		return;
	step.name = string_pool_add(&timeline->names, name);
	step.from_tracepoint = text_after(marker->text, "initcall_finish:");
	*VECTOR_ADD(&timeline->steps) = step;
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

	if (!timeline->first_sample)
		timeline->first_sample = sample->time;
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

void timeline_add(struct timeline *timeline, const struct resolved *resolved)
{
	if (resolved->time && (!timeline->from || resolved->time < timeline->from))
		timeline->from = resolved->time;
	/* The kernel's log goes on while the capture is being saved. */
	if (resolved->type != RESOLVED_MARKER || resolved->thread || !timeline->first_sample)
		timeline->to = max_u64(timeline->to, resolved->time);
	timeline->lost += resolved_lost_records(resolved);
	if (resolved->thread)
		schedule_see_thread(timeline, resolved->thread);
	if (resolved->type == RESOLVED_SAMPLE && resolved->thread)
		add_sample(timeline, resolved);
	else if (resolved->type == RESOLVED_OFF_CPU && resolved->is_estimate)
		schedule_add_sleep(timeline, resolved);
	else if (resolved->type == RESOLVED_MARKER && resolved->thread)
		add_program(timeline, resolved);
	else if (resolved->type == RESOLVED_MARKER)
		add_step(timeline, resolved);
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

/* Switches tell CPU time exactly, but only when those of all threads are there. */
static void sum_spans(struct boot_process *process, bool by_switches, bool is_polled)
{
	size_t kept = 0;

	for (size_t i = 0; i < process->spans.count; i++) {
		struct span span = process->spans.items[i];

		if (!is_polled && by_switches == (span.activity == ACTIVITY_SAMPLED))
			continue;
		if (span.activity == ACTIVITY_SAMPLED)
			span.activity = ACTIVITY_CPU;
		process->totals[span.activity] += span.end - span.start;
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
	sum_spans(process, by_switches, timeline->is_polled);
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

static uint64_t property_number(const struct timeline *timeline, const char *key)
{
	const char *text = catalog_property(resolver_catalog(timeline->context->resolver), key);

	return text ? strtoull(text, NULL, 10) : 0;
}

static int compare_steps(const void *a, const void *b)
{
	return compare_leading_u64(b, a);
}

/*
 * With both trace_event= and initcall_debug, an initcall is told twice. The tracepoint times it
 * better than the log.
 */
static void rank_steps(struct timeline *timeline)
{
	struct kernel_step *steps = timeline->steps.items;
	struct map from_tracepoint = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < timeline->steps.count; i++) {
		if (steps[i].from_tracepoint)
			map_slot(&from_tracepoint, (uintptr_t)steps[i].name, 0)->number = 1;
	}
	for (size_t i = 0; i < timeline->steps.count; i++) {
		if (steps[i].from_tracepoint ||
		    !map_get(&from_tracepoint, (uintptr_t)steps[i].name, 0).number)
			steps[kept++] = steps[i];
	}
	map_free(&from_tracepoint);
	timeline->steps.count = kept;
	if (kept)
		qsort(steps, kept, sizeof(*steps), compare_steps);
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
	rank_steps(timeline);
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
	free(timeline->steps.items);
	free(timeline->transfers.items);
	string_pool_free(&timeline->names);
	call_tree_free(&timeline->stacks);
	free(timeline->stack_times.items);
	free(timeline->frames.items);
	free(timeline->cpu_states.items);
	free(timeline->thread_states.items);
	map_free(&timeline->threads_by_tid);
}
