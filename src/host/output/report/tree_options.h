/* What `report --tree` is asked for, in perflet's words or by perf's -g and -G. */
#ifndef HOST_OUTPUT_REPORT_TREE_OPTIONS_H
#define HOST_OUTPUT_REPORT_TREE_OPTIONS_H

#include "base/options.h"

enum tree_style {
	TREE_UNASKED,
	TREE_NONE,    /* nor the callers and callees that a report usually has */
	TREE_GRAPH,   /* shares are of the whole */
	TREE_FRACTAL, /* shares are of the row above */
	TREE_FLAT,    /* whole stacks, with a line for each frame */
	TREE_FOLDED,  /* whole stacks, each on one line */
};

enum tree_direction {
	TREE_EITHER, /* until report_configure() has chosen */
	TREE_CALLEES,
	TREE_CALLERS,
};

/* What a whole stack is shown with. */
enum tree_figure {
	FIGURE_PERCENT,
	FIGURE_PERIOD,
	FIGURE_COUNT,
};

struct tree_options {
	enum tree_style style;
	enum tree_direction direction;
	bool inverted; /* -G, which overrides the direction */
	enum tree_figure figure;
	bool has_threshold;
	double threshold;      /* in percent: lighter branches are hidden */
	uint64_t branch_limit; /* below the top; 0 leaves it to --limit */
	const char *key;       /* one more sort key, or NULL */
};

static inline bool tree_is_shown(const struct tree_options *options)
{
	return options->style > TREE_NONE;
}

static inline bool tree_lists_stacks(const struct tree_options *options)
{
	return options->style == TREE_FLAT || options->style == TREE_FOLDED;
}

/* All three take a struct tree_options. */
option_parser option_tree;
option_parser option_call_graph;
option_parser option_no_call_graph;

#endif
