/* The outputs that compare a second input with a first. Their settings are diff_settings. */
#ifndef HOST_OUTPUT_DIFF_DIFF_H
#define HOST_OUTPUT_DIFF_DIFF_H

#include "host/output/common/output.h"
#include "host/output/table/sort_keys.h"

struct diff_settings {
	struct view_options view;
	struct sort_keys keys;
	bool absolute; /* compare weights, not shares of each recording */
};

extern const struct option_spec diff_options[];

/* Checks and completes the settings, and gives one of the two formats below. */
int diff_configure(struct diff_settings *settings, bool as_graph, struct output_format *format,
		   struct error *err);

extern const struct output_format diff_table_format;
extern const struct output_format diff_svg_format;

#endif
