/* The outputs that compare a second input with a first. Their settings are diff_options. */
#ifndef HOST_OUTPUT_DIFF_DIFF_H
#define HOST_OUTPUT_DIFF_DIFF_H

#include "host/output/report/report.h"

struct diff_options {
	struct report_options report;
	bool absolute; /* compare weights, not shares of each recording */
};

extern const struct output_format diff_table_format;
extern const struct output_format diff_svg_format;

/*
 * Events are matched by name. Where each recording has only one, they are matched whatever their
 * names: cycles on one machine may be cpu-clock:u on another. All zeros is the start.
 */
struct event_matching {
	unsigned inputs_ended;
	const struct stream_event *only; /* of the first input */
	bool several;
	bool decided; /* whether the second input has several has been looked at */
};

/* Gives `resolved`, with the first input's event in place of its match in the second. */
struct resolved event_matching_apply(struct event_matching *matching,
				     const struct output_context *context,
				     const struct resolved *resolved);

#endif
