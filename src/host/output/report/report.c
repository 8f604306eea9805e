#include "host/output/report/report.h"

#include "base/text.h"

#define USUAL_TREE_THRESHOLD 0.5 /* percent, as in perf */

extern const struct report_section trigger_section, sched_section;
extern const struct report_section functions_section, syscalls_section, locks_section,
	off_cpu_section, memory_section, branches_section, boot_section, losses_section;

static const struct report_section *const sections[] = {
	&trigger_section, &sched_section,  &functions_section, &syscalls_section, &locks_section,
	&off_cpu_section, &memory_section, &branches_section,  &boot_section,	  &losses_section,
};

static int parse_separator(void *field, const char *text, struct error *err)
{
	if (!*text || strchr(text, '.'))
		return fail_usage(err, "a separator cannot be empty or hold a '.'\n"
				       "that stands in for it within names; use ',' or a tab");
	return option_text(field, text, err);
}

/* These three take the whole settings, since each sets two of them. */
static int parse_percent_limit(void *field, const char *text, struct error *err)
{
	struct report_settings *settings = field;

	settings->has_percent_limit = true;
	return option_percent_limit(&settings->view.least_percent, text, err);
}

static int parse_children(void *field, const char *text, struct error *err)
{
	struct report_settings *settings = field;

	settings->by_self = false;
	return option_flag(&settings->by_total, text, err);
}

static int parse_no_children(void *field, const char *text, struct error *err)
{
	struct report_settings *settings = field;

	settings->by_total = false;
	return option_flag(&settings->by_self, text, err);
}

#define SETTING(name) offsetof(struct report_settings, name)

const struct option_spec report_options[] = {
	{ "json", 0, NULL, option_flag, SETTING(view.json), "one JSON object" },
	{ "sort", 's', "KEYS", option_sort_keys, SETTING(keys),
	  "a row for each " SORT_KEYS_HELP " (default: module,symbol)" },
	{ "children", 0, NULL, parse_children, 0,
	  "rank by total, which counts callees, and not by self" },
	{ "symbol-filter", 0, "TEXT", option_text_list, SETTING(calls_of),
	  "only rows that contain TEXT, each with its callers and callees" },
	{ "tree", 0, "[=callees|callers]", option_tree, SETTING(tree),
	  "a call tree: callees from the roots, or callers from the hot functions" },
	{ "call-graph", 'g', "[ SHAPE]", option_call_graph, SETTING(tree),
	  "a tree in perf's words, as in graph,0.5,caller; also fractal, flat or folded; none "
	  "leaves out all callers and callees" },
	WEIGHT_OPTION(struct report_settings, weight),
	{ "limit", 0, "ROWS", option_positive, SETTING(view.limit),
	  "rows of each table, or branches of each fork (default: 25 on a terminal, and otherwise "
	  "all)" },
	{ "percent-limit", 0, "PERCENT", parse_percent_limit, 0,
	  "only rows with at least this share (default: all, and in a tree 0.5)" },
	{ "field-separator", 't', "TEXT", parse_separator, SETTING(view.separator),
	  "TEXT between columns, and no padding" },
	{ "quiet", 'q', NULL, option_flag, SETTING(view.quiet), "rows alone, and no warnings" },
	{ "mem", 0, NULL, option_flag, SETTING(memory),
	  "memory accesses by level, function and address, ranked by latency" },
	{ "branches", 'b', NULL, option_flag, SETTING(branches),
	  "branch stacks, with their mispredictions" },
	{ "boot", 0, NULL, option_flag, SETTING(boot), "where a boot's time went" },
	{ "sched", 0, NULL, option_flag, SETTING(sched),
	  "how long threads were ready and did not run, and why" },
	{ "no-children", 0, NULL, parse_no_children, 0, NULL },
	{ "no-call-graph", 0, NULL, option_no_call_graph, SETTING(tree), NULL },
	{ "inverted", 'G', NULL, option_flag, SETTING(tree.inverted), NULL },
	{ "mem-mode", 0, NULL, option_flag, SETTING(memory), NULL },
	{ "branch-stack", 0, NULL, option_flag, SETTING(branches), NULL },
	{ "no-branch-stack", 0, NULL, option_clear, SETTING(branches), NULL },
	{ "show-total-period", 0, NULL, option_flag, SETTING(show_periods), NULL },
	{ "full-source-path", 0, NULL, option_flag, SETTING(whole_paths), NULL },
	{ "stdio-color", 0, "WHEN", option_color, SETTING(view.color), NULL },
	{ 0 },
};

struct report {
	const struct output_context *context;
	void *states[COUNT_OF(sections)]; /* NULL for a section that is not shown */
};

static bool is_shown(const struct report_section *section, const struct report_settings *settings)
{
	return section->topics & settings->topics;
}

static void *report_create(const struct output_context *context, struct error *err)
{
	struct report *report = HEAP_NEW(struct report);

	(void)err;
	report->context = context;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (!is_shown(sections[i], context->settings))
			continue;
		report->states[i] = heap_zeroed(1, sections[i]->state_size);
		if (sections[i]->start)
			sections[i]->start(report->states[i], context);
	}
	return report;
}

static int report_add(void *state, const struct resolved *resolved, struct error *err)
{
	struct report *report = state;

	(void)err;
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (report->states[i] && sections[i]->add &&
		    (!resolved->left_out || (sections[i]->needs & NEEDS_LEFT_OUT)))
			sections[i]->add(report->states[i], resolved);
	}
	return 0;
}

static const char *advice_for_no_data(unsigned topics)
{
	if (topics & TOPIC_MEMORY)
		return "no sample has a data address or a weight\n"
		       "record a precise load or store event with -d -W";
	if (topics & TOPIC_BRANCHES)
		return "no sample has a branch stack\nrecord with -b, on a CPU that keeps one";
	if (topics & TOPIC_BOOT)
		return "there is no boot to report on\nrecord one with 'perflet boot'";
	if (topics & TOPIC_SCHED)
		return "there are no delays to show\nrecord with --sched, and check the filters";
	return "there are no samples to show\n"
	       "check the filters, and 'perflet info' for what was recorded";
}

static void show_sections(struct report *report)
{
	const struct report_settings *settings = report->context->settings;
	struct view view;
	bool any = false;

	view_start(&view, report->context->out, &settings->view);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (report->states[i])
			any |= sections[i]->show(report->states[i], &view);
	}
	view_finish(&view);
	printer_flush(view.out);
	if (!any)
		notify(report->context->notifier, "%s", advice_for_no_data(settings->topics));
}

static int report_finish(void *state, struct error *err)
{
	struct report *report = state;
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(sections) && status == 0; i++) {
		if (report->states[i] && sections[i]->complete)
			status = sections[i]->complete(report->states[i], err);
	}
	if (status == 0)
		show_sections(report);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (report->states[i] && sections[i]->release)
			sections[i]->release(report->states[i]);
		free(report->states[i]);
	}
	free(report);
	return status;
}

static void complete_tree_options(struct report_settings *settings)
{
	struct tree_options *tree = &settings->tree;

	if (tree->inverted && tree->style == TREE_UNASKED)
		tree->style = TREE_GRAPH;
	/* perf puts callers first unless it is told --no-children. */
	if (tree->inverted || (!tree->direction && !settings->by_self))
		tree->direction = TREE_CALLEES;
	else if (!tree->direction)
		tree->direction = TREE_CALLERS;
	if (!tree->has_threshold)
		tree->threshold = settings->has_percent_limit ? settings->view.least_percent
							      : USUAL_TREE_THRESHOLD;
	settings->show_periods |= tree_is_shown(tree) && tree->figure == FIGURE_PERIOD;
}

/* Adds the keys that other flags call for. */
static int complete_keys(struct report_settings *settings, struct error *err)
{
	struct sort_keys *keys = &settings->keys;
	bool has_tree = tree_is_shown(&settings->tree);

	sort_keys_complete(keys, "module,symbol");
	settings->adds_symbols = has_tree && !sort_keys_use_frames(keys);
	if (settings->adds_symbols && option_sort_keys(keys, "symbol", err) < 0)
		return -1;
	if (has_tree && settings->tree.key && option_sort_keys(keys, settings->tree.key, err) < 0)
		return -1;
	if (!settings->calls_of.count || !sort_keys_use_source(keys) ||
	    sort_keys_find(keys, "symbol"))
		return 0;
	/* A line does not tell its function, and several may share it. So one more key does. */
	if (option_sort_keys(keys, "symbol", err) < 0)
		return -1;
	keys->items[keys->count - 1].only = &settings->calls_of;
	return 0;
}

int report_configure(struct report_settings *settings, struct output_format *format,
		     struct error *err)
{
	settings->topics = (settings->memory ? TOPIC_MEMORY : 0) |
			   (settings->branches ? TOPIC_BRANCHES : 0) |
			   (settings->boot ? TOPIC_BOOT : 0) | (settings->sched ? TOPIC_SCHED : 0);
	if (settings->topics && settings->keys.count)
		return fail_usage(err,
				  "--mem, --branches, --boot and --sched have tables of their own\n"
				  "leave out --sort");
	complete_tree_options(settings);
	if (settings->topics && (tree_is_shown(&settings->tree) || settings->weight.measure))
		return fail_usage(err,
				  "--mem, --branches, --boot and --sched have tables of their own\n"
				  "leave out --tree, -g, -G and --weight");
	if (!settings->topics)
		settings->topics = TOPIC_USUAL;
	if (complete_keys(settings, err) < 0) {
		error_prefix(err, "--sort");
		error_append(err, "\n--tree and --symbol-filter add keys of their own; give fewer");
		return -1;
	}
	*format = (struct output_format){
		.name = "report",
		.needs = sort_keys_complete(&settings->keys, NULL) |
			 measure_needs(&settings->weight),
		.create = report_create,
		.add = report_add,
		.finish = report_finish,
	};
	if (settings->whole_paths)
		sort_keys_use_whole_paths(&settings->keys);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (is_shown(sections[i], settings))
			format->needs |= sections[i]->needs;
	}
	return 0;
}
