#include "host/output/report/report.h"

#include "base/text.h"

extern const struct report_section functions_section, syscalls_section, locks_section,
	off_cpu_section, memory_section, branches_section, boot_section, losses_section;

static const struct report_section *const sections[] = {
	&functions_section, &syscalls_section, &locks_section, &off_cpu_section,
	&memory_section,    &branches_section, &boot_section,  &losses_section,
};

static int parse_separator(void *field, const char *text, struct error *err)
{
	if (!*text || strchr(text, '.'))
		return fail_usage(err, "a separator cannot be empty or hold a '.'\n"
				       "that stands in for it within names; use ',' or a tab");
	return option_text(field, text, err);
}

static int parse_call_graph(void *field, const char *text, struct error *err)
{
	if (!text_equal(text, "none") && !text_after(text, "none,"))
		return fail_usage(err, REPORT_HAS_NO_CALL_GRAPH);
	return option_flag(field, NULL, err);
}

#define SETTING(name) offsetof(struct report_settings, name)

const struct option_spec report_options[] = {
	{ "json", 0, NULL, option_flag, SETTING(view.json), "one JSON object" },
	{ "sort", 's', "KEYS", option_sort_keys, SETTING(keys),
	  "a row for each " SORT_KEYS_HELP " (default: module,symbol)" },
	{ "children", 0, NULL, option_flag, SETTING(by_total),
	  "rank by total, which counts callees, and not by self" },
	{ "symbol-filter", 0, "TEXT", option_text_list, SETTING(calls_of),
	  "only rows that contain TEXT, each with its callers and callees" },
	{ "call-graph", 'g', "none", parse_call_graph, SETTING(no_calls),
	  "no callers and callees; 'perflet export' draws the whole graph" },
	{ "limit", 0, "ROWS", option_positive, SETTING(view.limit),
	  "rows of each table (default: 25 on a terminal, and otherwise all)" },
	{ "percent-limit", 0, "PERCENT", option_percent_limit, SETTING(view.least_percent),
	  "only rows with at least this share" },
	{ "field-separator", 't', "TEXT", parse_separator, SETTING(view.separator),
	  "TEXT between columns, and no padding" },
	{ "quiet", 'q', NULL, option_flag, SETTING(view.quiet), "rows alone, and no warnings" },
	{ "mem", 0, NULL, option_flag, SETTING(memory),
	  "memory accesses by level, function and address, ranked by latency" },
	{ "branches", 'b', NULL, option_flag, SETTING(branches),
	  "branch stacks, with their mispredictions" },
	{ "boot", 0, NULL, option_flag, SETTING(boot), "where a boot's time went" },
	{ "no-children", 0, NULL, option_clear, SETTING(by_total), NULL },
	{ "no-call-graph", 0, NULL, option_flag, SETTING(no_calls), NULL },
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
		if (report->states[i] &&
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
	return "there are no samples to show\n"
	       "check the filters, and 'perflet info' for what was recorded";
}

static int report_finish(void *state, struct error *err)
{
	struct report *report = state;
	const struct report_settings *settings = report->context->settings;
	struct view view;
	bool any = false;

	(void)err;
	view_start(&view, report->context->out, &settings->view);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		if (!report->states[i])
			continue;
		any |= sections[i]->show(report->states[i], &view);
		sections[i]->release(report->states[i]);
		free(report->states[i]);
	}
	view_finish(&view);
	printer_flush(view.out);
	if (!any)
		notify(report->context->notifier, "%s", advice_for_no_data(settings->topics));
	free(report);
	return 0;
}

int report_configure(struct report_settings *settings, struct output_format *format,
		     struct error *err)
{
	settings->topics = (settings->memory ? TOPIC_MEMORY : 0) |
			   (settings->branches ? TOPIC_BRANCHES : 0) |
			   (settings->boot ? TOPIC_BOOT : 0);
	if (settings->topics && settings->keys.count)
		return fail_usage(err, "--mem, --branches and --boot have tables of their own\n"
				       "leave out --sort");
	if (!settings->topics)
		settings->topics = TOPIC_USUAL;
	*format = (struct output_format){
		.name = "report",
		.needs = sort_keys_complete(&settings->keys, "module,symbol"),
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
