/*
 * The rows of a call tree, worked out from the stacks of one event. Only what is shown is built, so
 * a tree takes memory for its rows and for each distinct stack, however deep those are.
 */
#ifndef HOST_OUTPUT_REPORT_TREE_H
#define HOST_OUTPUT_REPORT_TREE_H

#include "host/output/table/tally.h"

#define NO_PARENT UINT32_MAX

/* Which frames are at the top of a tree, or below each group. */
enum tree_tops {
	TOPS_OUTERMOST,
	TOPS_INNERMOST,
	TOPS_ANYWHERE, /* each row of the tally, where a stack has it first, from the outside */
};

struct tree_request {
	const struct sort_keys *keys;
	const struct tally_event *event;
	bool toward_callers;
	enum tree_tops tops;
	const bool *is_top;   /* optional: by a row's index, whether it may be at the top */
	bool keeps_recursion; /* otherwise frames of one row that follow each other are one */
	double threshold;     /* in percent of the event's whole */
	size_t top_limit;
	size_t branch_limit;
};

enum tree_row_kind {
	ROW_GROUP, /* the labels that come from samples; only if there are such keys */
	ROW_FRAME,
	ROW_CUT, /* stands for the outer frames that stacks lack */
};

struct tree_row {
	enum tree_row_kind kind;
	uint32_t key;	   /* the index of a frame's row in the tally, or a cut's enum stack_end */
	uint32_t parent;   /* an earlier row, or NO_PARENT */
	uint32_t children; /* that are shown */
	uint64_t depth;
	bool is_last;	     /* among its parent's children */
	bool is_top;	     /* it has no parent, or a group */
	unsigned some_marks; /* the enum path_mark that any of its frames has, and that all have */
	unsigned all_marks;
	uint32_t most_in_a_row; /* frames of one stack that it stands for */
	const char *labels[MAX_SORT_KEYS];
	uint64_t weight;
	uint64_t samples;
	uint64_t self; /* of the stacks that go no further */
	uint64_t self_samples;
	uint64_t hidden; /* the weight of the children that are not shown */
	uint64_t hidden_children;
	double parent_percent;
};

struct tree {
	struct tree_request request;
	VECTOR(struct tree_row) rows; /* each is followed by its children, heaviest first */
	uint64_t too_light;	      /* how many branches the threshold hides, and the limits */
	uint64_t too_many;
	uint64_t hidden_roots; /* how many of those have no parent, and their weight */
	uint64_t hidden_root_weight;
	uint64_t hidden; /* their weight; with TOPS_ANYWHERE it counts a stack more than once */
};

/* The caller frees the rows. */
struct tree tree_build(const struct tree_request *request);

#endif
