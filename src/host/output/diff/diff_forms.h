/* The forms in which a finished comparison is written. */
#ifndef HOST_OUTPUT_DIFF_DIFF_FORMS_H
#define HOST_OUTPUT_DIFF_DIFF_FORMS_H

#include "host/output/diff/diff.h"

struct diff_result {
	const struct output_context *context;
	const struct diff_settings *settings;
	const char *title;
	struct comparison *comparison; /* a form may add notes of its own */
	const struct gate *gate;       /* or NULL */
};

void diff_write_table(const struct diff_result *result);
void diff_write_svg(const struct diff_result *result);
void diff_write_html(const struct diff_result *result);

/* The words that the table and the page share. */

/* Gives the event's name and how much each side has of it. */
const char *diff_event_heading(const struct compared_event *event, struct label_buffer *buffer);

/* Adds what the percentages are of, and what could be told from noise. */
void diff_explain_event(const struct compared_event *event, struct sentences *sentences);

/* What stands before a change: "~" within noise, "?" if it was not compared, or else NULL. */
const char *diff_doubt(const struct share_change *change);

#endif
