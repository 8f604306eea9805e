/* report --boot */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "host/output/boot/costs.h"
#include "host/output/common/labels.h"
#include "host/output/report/report.h"
#include "host/output/table/table.h"

/* Text shows this much unless --limit says otherwise. */
#define TEXT_ROWS 15
#define TEXT_STACKS 3
#define JSON_STACKS 100

#define LOAD_PARTS 1000

struct blame {
	struct timeline timeline;
	struct costs costs;
};

static const char *const activity_names[ACTIVITY_COUNT] = {
	[ACTIVITY_CPU] = "running",	[ACTIVITY_IO] = "waiting for I/O",
	[ACTIVITY_TIMER] = "sleeping",	[ACTIVITY_EVENT] = "waiting",
	[ACTIVITY_UNKNOWN] = "waiting",
};

static void boot_start(void *state, const struct output_context *context)
{
	((struct blame *)state)->timeline.context = context;
}

static void boot_add(void *state, const struct resolved *resolved)
{
	timeline_add(&((struct blame *)state)->timeline, resolved);
}

static bool has_io_wait(const struct timeline *timeline)
{
	return timeline->knows_waits || !timeline->is_polled;
}

static void put_gaps(const struct gaps *gaps, struct json *json)
{
	json_begin_array(json, "unsampled");
	for (size_t i = 0; i < gaps->spans.count; i++) {
		const struct boot_gap *gap = &gaps->spans.items[i];

		json_begin_object(json, NULL);
		json_unsigned(json, "start", gap->start);
		json_unsigned(json, "duration", gap->end - gap->start);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_gaps(const struct timeline *timeline, struct view *view)
{
	uint64_t began = timeline->gaps.first_sample;
	uint64_t later =
		gaps_within(&timeline->gaps, max_u64(began, timeline->init_time), timeline->to);

	if (!timeline->is_polled && began > timeline->init_time &&
	    timeline->from <= timeline->init_time)
		view_line(view, "  sampling began %s after init",
			  format_duration(began - timeline->init_time).text);
	if (later >= MILLISECOND)
		view_line(view,
			  "  samples are missing for %s%s, so CPU time and waits may be too low",
			  format_duration(later).text, began ? " after the first" : "");
}

static void show_summary(const struct timeline *timeline, const struct costs *costs,
			 struct view *view)
{
	struct load *loads = timeline_load(timeline, LOAD_PARTS);
	double part = (double)(timeline->to - timeline->from) / LOAD_PARTS, cpu = 0, io_wait = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < LOAD_PARTS; i++) {
		cpu += loads[i].cpu * part;
		io_wait += loads[i].io_wait * part;
	}
	free(loads);
	for (size_t i = 0; i < timeline->transfers.count; i++)
		bytes += timeline->transfers.items[i].bytes;
	if (view->as_json) {
		json_unsigned(&view->json, "init_time", timeline->init_time);
		json_unsigned(&view->json, "sampling_time", timeline->gaps.first_sample);
		json_unsigned(&view->json, "end_time", timeline->to);
		json_unsigned(&view->json, "cpu", (uint64_t)cpu);
		if (has_io_wait(timeline))
			json_unsigned(&view->json, "io_wait", (uint64_t)io_wait);
		if (!timeline->is_polled)
			json_unsigned(&view->json, "disk_bytes", bytes);
		json_unsigned(&view->json, "init_cpu", costs->init_cpu);
		json_unsigned(&view->json, "recorder_cpu", costs->recorder_cpu);
		put_gaps(&timeline->gaps, &view->json);
	}
	if (timeline->is_polled) /* no sample is the recorder's */
		cpu += (double)costs->recorder_cpu;
	view_heading(view, "Boot: init started at %s, and the capture ends at %s",
		     format_duration(timeline->init_time).text, format_duration(timeline->to).text);
	view_line(view, "  %s of CPU time on %u CPU%s, of which process 1 took %s and perflet %s",
		  format_duration((uint64_t)cpu).text, timeline->cpus,
		  timeline->cpus == 1 ? "" : "s", format_duration(costs->init_cpu).text,
		  format_duration(costs->recorder_cpu).text);
	if (timeline->is_polled)
		view_line(view, "  sampled with ptrace: times are estimates, and the briefest "
				"processes, kernel threads and disks are missing");
	else
		view_line(view, "  %s idle for I/O, and %s to and from disks",
			  format_duration((uint64_t)io_wait).text, format_size(bytes).text);
	print_gaps(timeline, view);
}

/* Copies the columns that the capture has figures for. */
static const struct column *known_columns(const struct timeline *timeline, const struct column *all,
					  struct column *known)
{
	size_t count = 0;

	for (; all->key; all++) {
		if (has_io_wait(timeline) || !text_equal(all->key, "io_wait"))
			known[count++] = *all;
	}
	known[count] = *all;
	return known;
}

static void show_top(const struct timeline *timeline, struct view *view, const struct table *table)
{
	const struct report_settings *settings = timeline->context->settings;
	size_t limit = view->limit;

	if (!view->as_json && !settings->view.limit)
		view->limit = TEXT_ROWS;
	table_show(view, table);
	view->limit = limit;
}

static void put_stack(struct view *view, const void *row, void *context)
{
	const struct blame *blame = context;
	const struct cost *cost = row;
	struct label_buffer buffer;
	struct cost_stack stack;

	json_unsigned(&view->json, "pid", cost->dearest->thread->pid);
	if (cost - blame->costs.items.items >= JSON_STACKS)
		return;
	cost_find_stack(cost, &blame->timeline, &stack);
	json_text(&view->json, "state", stack.count ? activity_names[stack.activity] : NULL);
	json_begin_array(&view->json, "stack");
	while (stack.count--)
		json_text(&view->json, NULL,
			  function_label(stack.frames[stack.count]->function, &buffer));
	json_end_array(&view->json);
}

static void print_stack(struct view *view, const struct cost *cost, const struct timeline *timeline)
{
	struct label_buffer buffer;
	struct cost_stack stack;

	cost_find_stack(cost, timeline, &stack);
	if (!stack.count)
		return;
	view_heading(view, "%s (pid %" PRIu32 "), %s in:", cost->path, cost->dearest->thread->pid,
		     activity_names[stack.activity]);
	while (stack.count--) {
		const struct frame *frame = stack.frames[stack.count];

		view_line(view, "  %9s  %s%s", format_duration(stack.times[stack.count]).text,
			  function_label(frame->function, &buffer),
			  frame->kernel ? " [kernel]" : "");
	}
}

static void show_costs(struct blame *blame, struct view *view)
{
	static const struct column columns[] = {
		{ "duration", "Time", COLUMN_DURATION, offsetof(struct cost, time) },
		{ "cpu", "CPU", COLUMN_DURATION, offsetof(struct cost, cpu) },
		{ "io_wait", "I/O wait", COLUMN_DURATION, offsetof(struct cost, io_wait) },
		{ "runs", "Runs", COLUMN_COUNT, offsetof(struct cost, runs) },
		{ "path", "Process", COLUMN_TEXT, offsetof(struct cost, path) },
		{ 0 },
	};
	const struct cost *costs = blame->costs.items.items;
	struct column known[COUNT_OF(columns)];
	struct table table = { "slowest",	known_columns(&blame->timeline, columns, known),
			       costs,		blame->costs.items.count,
			       sizeof(*costs),	.put_details = put_stack,
			       .context = blame };

	view_heading(view, "Where the time went");
	show_top(&blame->timeline, view, &table);
	for (size_t i = 0; !view->as_json && i < table.count && i < TEXT_STACKS; i++)
		print_stack(view, &costs[i], &blame->timeline);
}

static void show_steps(struct timeline *timeline, struct view *view, bool probes)
{
	static const struct column columns[] = {
		{ "duration", "Time", COLUMN_DURATION, offsetof(struct kernel_step, duration) },
		{ "start", "Start", COLUMN_DURATION, offsetof(struct kernel_step, start) },
		{ "name", "Name", COLUMN_TEXT, offsetof(struct kernel_step, name) },
		{ "module", NULL, COLUMN_TEXT, offsetof(struct kernel_step, module) },
		{ 0 },
	};
	struct kernel_step *steps = heap_zeroed(timeline->kernel.steps.count + 1, sizeof(*steps));
	struct table table = { probes ? "probes" : "initcalls", columns, steps,
			       .row_size = sizeof(*steps) };
	bool has_built_in_steps = false;

	for (size_t i = 0; i < timeline->kernel.steps.count; i++) {
		struct kernel_step step = timeline->kernel.steps.items[i];

		if (!view->as_json)
			step.name = step.label;
		has_built_in_steps |= !step.probe && !step.of_module;
		if (step.probe == probes)
			steps[table.count++] = step;
	}
	if (table.count) {
		view_heading(view, probes ? "Slowest driver probes" : "Slowest initcalls");
		show_top(timeline, view, &table);
	}
	if (!probes && timeline->from < timeline->init_time && !has_built_in_steps)
		view_heading(view, "For the time before init, boot with trace_event=initcall:*");
	if (!probes && kernel_steps_lack_modules(&timeline->kernel))
		view_heading(view,
			     "To name all modules, boot with trace_event=initcall:*,module_load");
	free(steps);
}

struct process_row {
	uint64_t start;
	uint64_t duration;
	uint64_t cpu;
	uint64_t io_wait;
	uint64_t unsampled;
	uint64_t pid;
	uint64_t parent;
	const char *name;
	const char *state;
};

static void show_processes(struct timeline *timeline, struct view *view)
{
	static const struct column columns[] = {
		{ "start", "Start", COLUMN_DURATION, offsetof(struct process_row, start) },
		{ "duration", "Life", COLUMN_DURATION, offsetof(struct process_row, duration) },
		{ "cpu", "CPU", COLUMN_DURATION, offsetof(struct process_row, cpu) },
		{ "io_wait", "I/O wait", COLUMN_DURATION, offsetof(struct process_row, io_wait) },
		{ "unsampled", "Unsampled", COLUMN_DURATION,
		  offsetof(struct process_row, unsampled) },
		{ "pid", "Pid", COLUMN_COUNT, offsetof(struct process_row, pid) },
		{ "parent", NULL, COLUMN_COUNT, offsetof(struct process_row, parent) },
		{ "state", NULL, COLUMN_TEXT, offsetof(struct process_row, state) },
		{ "name", "Process", COLUMN_TEXT, offsetof(struct process_row, name) },
		{ 0 },
	};
	struct process_row *rows = heap_zeroed(timeline->shown_count + 1, sizeof(*rows));
	struct column known[COUNT_OF(columns)];
	struct table table = { "processes", known_columns(timeline, columns, known), rows,
			       .row_size = sizeof(*rows) };
	unsigned depth = 0;
	char name[400];

	for (const struct boot_process *process = timeline->first_root; process;
	     process = timeline_next(process, &depth)) {
		text_format(name, sizeof(name), "%*s%s",
			    view->as_json ? 0 : 2 * (int)min_u64(depth, 16), "", process->name);
		rows[table.count++] = (struct process_row){
			.start = process->start,
			.duration = process->end - process->start,
			.cpu = process->totals[ACTIVITY_CPU],
			.io_wait = process->totals[ACTIVITY_IO],
			.unsampled = process->unsampled,
			.pid = process->thread->pid,
			.parent = process->thread->parent ? process->thread->parent->pid : 0,
			.name = string_pool_add(&timeline->names, name),
			.state = process->ended ? "ended" : "alive",
		};
	}
	view_heading(view, "All %zu processes", table.count);
	table_show(view, &table);
	free(rows);
}

static bool boot_show(void *state, struct view *view)
{
	struct blame *blame = state;
	struct timeline *timeline = &blame->timeline;

	if (timeline->context->input_count > 1) {
		notify(timeline->context->notifier,
		       "two boots have no timeline in common\ngive one recording");
		return true;
	}
	timeline_complete(timeline);
	if (!timeline->init_time)
		return false;
	costs_compute(&blame->costs, timeline);
	show_summary(timeline, &blame->costs, view);
	show_costs(blame, view);
	show_steps(timeline, view, false);
	show_steps(timeline, view, true);
	show_processes(timeline, view);
	return true;
}

static void boot_release(void *state)
{
	struct blame *blame = state;

	costs_free(&blame->costs);
	timeline_free(&blame->timeline);
}

const struct report_section boot_section = {
	.topics = TOPIC_BOOT,
	.needs = TIMELINE_NEEDS,
	.state_size = sizeof(struct blame),
	.start = boot_start,
	.add = boot_add,
	.show = boot_show,
	.release = boot_release,
};
