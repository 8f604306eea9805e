/* The options of the script outputs. */
#include "host/output/script/script.h"

#define SETTING(name) offsetof(struct script_settings, name)

const struct option_spec script_options[] = {
	{ "json", 0, NULL, option_flag, SETTING(json), "one JSON object a line" },
	{ "fields", 'F', "LIST", option_fields, SETTING(fields),
	  "perf's fields: a list such as comm,tid,ip,sym, or changes such as +srcline,-period" },
	{ "hide-call-graph", 'G', NULL, option_flag, SETTING(hide_stacks),
	  "each sample's own address, without its stack" },
	{ "ns", 0, NULL, option_flag, SETTING(nanoseconds), "times to the nanosecond" },
	{ "reltime", 0, NULL, option_flag, SETTING(since_first), "times since the first line" },
	{ "deltatime", 0, NULL, option_flag, SETTING(since_previous),
	  "times since the line before" },
	{ "sched", 0, NULL, option_flag, SETTING(sched),
	  "delays also from sampled tracepoints, as of perf sched record" },
	{ "show-lost-events", 0, NULL, option_flag, SETTING(show_lost), "a line for each loss" },
	{ "show-switch-events", 0, NULL, option_flag, SETTING(show_switches),
	  "a line for each context switch" },
	{ "show-task-events", 0, NULL, option_flag, SETTING(show_tasks),
	  "a line for each fork, exec, rename and exit" },
	{ "show-mmap-events", 0, NULL, option_flag, SETTING(show_mappings),
	  "a line for each mapping" },
	{ "show-cgroup-events", 0, NULL, option_flag, SETTING(show_cgroups), NULL },
	{ "show-namespace-events", 0, NULL, option_flag, SETTING(show_namespaces), NULL },
	{ "full-source-path", 0, NULL, option_flag, SETTING(whole_paths), NULL },
	{ "Latency", 'L', NULL, option_flag, SETTING(latency_layout), NULL },
	{ 0 },
};

static bool shows_records(const struct script_settings *settings)
{
	return settings->show_tasks || settings->show_mappings || settings->show_cgroups ||
	       settings->show_namespaces;
}

static unsigned needs_of_text(const struct script_settings *settings)
{
	uint64_t fields = fields_of_any_kind(&settings->fields);
	unsigned needs = script_text_format.needs;

	if (!(fields & SHOW(IP)))
		needs &= ~(unsigned)(NEEDS_STACKS | NEEDS_INLINES);
	if (fields & SHOW(SOURCE_LINE))
		needs |= NEEDS_LINES;
	/* Cgroups and data addresses get their names from records. */
	if (shows_records(settings) ||
	    (settings->fields.exact && (fields & (SHOW(CGROUP) | SHOW(ADDRESS)))))
		needs |= NEEDS_RECORDS;
	return needs;
}

int script_configure(const struct script_settings *settings, struct output_format *format,
		     struct error *err)
{
	if (settings->since_first && settings->since_previous)
		return fail_usage(err, "--reltime and --deltatime exclude each other\ngive one");
	if (settings->json && (settings->fields.narrowed || settings->since_first ||
			       settings->since_previous || shows_records(settings)))
		return fail_usage(err,
				  "--json has fixed keys, absolute times and no lines for tasks or "
				  "mappings\nleave out --json, or pick from its keys with jq");
	*format = settings->json ? script_json_format : script_text_format;
	if (!settings->json)
		format->needs = needs_of_text(settings);
	if (settings->hide_stacks)
		format->needs &= ~(unsigned)NEEDS_STACKS;
	if (settings->sched)
		format->needs |= NEEDS_ANY_DELAYS;
	if (settings->show_switches)
		format->needs |= NEEDS_SWITCHES;
	return 0;
}
