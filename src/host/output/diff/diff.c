/* The options of the diff outputs. */
#include "host/output/diff/diff.h"

#define SETTING(name) offsetof(struct diff_settings, name)

const struct option_spec diff_options[] = {
	{ "absolute", 0, NULL, option_flag, SETTING(absolute),
	  "compare time spent, not shares of each recording" },
	{ "json", 0, NULL, option_flag, SETTING(view.json), "one JSON object" },
	{ "sort", 's', "KEYS", option_sort_keys, SETTING(keys),
	  "a row for each " SORT_KEYS_HELP " (default: symbol)" },
	{ "limit", 0, "ROWS", option_positive, SETTING(view.limit),
	  "rows to show (default: 25 on a terminal, and otherwise all)" },
	{ 0 },
};

int diff_configure(struct diff_settings *settings, bool as_graph, struct output_format *format,
		   struct error *err)
{
	if (as_graph && (settings->view.json || settings->view.limit || settings->keys.count))
		return fail_usage(err,
				  "--json, --sort and --limit are for the table\nleave out -o");
	*format = as_graph ? diff_svg_format : diff_table_format;
	format->needs |= NEEDS_BUILDS_MATCHED | sort_keys_complete(&settings->keys, "symbol");
	return 0;
}
