/* The output of `perflet report`, which is made of sections. Its settings are report_settings. */
#ifndef HOST_OUTPUT_REPORT_REPORT_H
#define HOST_OUTPUT_REPORT_REPORT_H

#include "host/output/common/measure.h"
#include "host/output/common/output.h"
#include "host/output/report/tree_options.h"
#include "host/output/table/sort_keys.h"

/* Sections that are shown on request, in place of the usual ones. */
enum report_topic {
	TOPIC_USUAL = 1 << 0,
	TOPIC_MEMORY = 1 << 1,
	TOPIC_BRANCHES = 1 << 2,
	TOPIC_BOOT = 1 << 3,
	TOPIC_SCHED = 1 << 4,
};

struct report_settings {
	struct view_options view;
	struct sort_keys keys;
	bool by_total;
	struct text_list calls_of; /* whose callers and callees to show; else the hottest few */
	struct tree_options tree;
	struct measure_choice weight;
	bool by_self; /* --no-children was given, which turns perf's call graphs around */
	bool has_percent_limit;
	bool memory;
	bool branches;
	bool boot;
	bool sched;
	bool show_periods;
	bool whole_paths; /* of source files */

	/* Set by report_configure(). */
	unsigned topics;   /* enum report_topic */
	bool adds_symbols; /* the keys have "symbol" only since a tree needs frames */
};

extern const struct option_spec report_options[];

/* Adding one is a file and a line in report.c. */
struct report_section {
	unsigned topics; /* it is shown for any of these */
	unsigned needs;
	size_t state_size; /* the state starts as zeros */

	/* Optional. The context's settings are the report_settings. */
	void (*start)(void *state, const struct output_context *context);
	/* Optional. */
	void (*add)(void *state, const struct resolved *resolved);
	/* Optional: called after the last input and before any section is shown. */
	int (*complete)(void *state, struct error *err);
	/* Prints text, or members of the report's JSON object. Returns whether it had any data. */
	bool (*show)(void *state, struct view *view);
	/* Optional: frees what the state points to. */
	void (*release)(void *state);
};

/* Checks and completes the settings, and gives a format with just the needs that they call for. */
int report_configure(struct report_settings *settings, struct output_format *format,
		     struct error *err);

#endif
