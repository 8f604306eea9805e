/* The output that compares the inputs of one side with those of another. */
#ifndef HOST_OUTPUT_DIFF_DIFF_H
#define HOST_OUTPUT_DIFF_DIFF_H

#include "host/output/common/output.h"
#include "host/output/diff/compare/gate.h"

enum diff_form {
	DIFF_TABLE, /* as text or JSON */
	DIFF_SVG,
	DIFF_HTML,
};

struct diff_threshold {
	bool given;
	double points;
};

/* What --fail-above has found. */
struct diff_verdict {
	enum gate_result result;
	bool has_limits;
	struct error message; /* the headline, and as many of the details as fit */
};

struct diff_settings {
	struct view_options view;
	struct sort_keys keys;
	bool absolute; /* compare weights, not shares of each side */
	struct diff_threshold fail_above;

	/* The command sets these. */
	enum diff_form form;
	struct run_counts counts;
	const char *title;	      /* in place of the context's, or NULL */
	struct diff_verdict *verdict; /* filled in when the output finishes */
};

extern const struct option_spec diff_options[];

/* Checks and completes the settings, and gives the format that takes them. */
int diff_configure(struct diff_settings *settings, struct output_format *format, struct error *err);

#endif
