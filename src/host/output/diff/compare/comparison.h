/* For each event, the rows of the sort keys: how each has changed, and whether that is noise. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_COMPARISON_H
#define HOST_OUTPUT_DIFF_COMPARE_COMPARISON_H

#include "host/output/diff/compare/levels.h"
#include "host/output/diff/compare/noise.h"

enum row_kind {
	ROW_PLAIN,
	ROW_LUMP,      /* a module in which the sort keys can tell nothing apart */
	ROW_POOL,      /* all functions of a module that have no counterpart in another build */
	ROW_UNMATCHED, /* one of those functions; its noise is infinite */
};

struct compared_row {
	const char *labels[MAX_SORT_KEYS];
	enum row_kind kind;
	struct share_change self;  /* where it is the innermost frame */
	struct share_change total; /* where it is anywhere on the stack */
	uint64_t self_samples[SIDE_COUNT];
	bool is_new;	 /* it is on no stack of BEFORE */
	uint32_t number; /* in the order of arrival */
};

struct compared_event {
	const char *name;
	const struct event_pairing *pairing;
	struct basis basis;
	struct share_change whole; /* of all samples of a mean run, as with --absolute */
	struct share_change cut;   /* the share of stacks that are cut */
	double detectable;	   /* the greatest noise of any row, but for what cut stacks add */
	/* Those that changed by themselves, then with their callees, then the rest; largest first.
	 */
	VECTOR(struct compared_row) rows;
};

struct comparison {
	const struct run_set *runs;
	bool absolute;
	struct levels levels;
	VECTOR(struct compared_event)
	events; /* those that have samples; waits are not among them */
	struct sentences notes;
	struct string_pool labels;
};

/* All runs must have ended, and must outlive the comparison. */
void comparison_make(struct comparison *comparison, const struct run_set *runs, bool absolute);
void comparison_free(struct comparison *comparison);

/* A row's labels with spaces between them. */
const char *comparison_row_name(const struct comparison *comparison, const struct compared_row *row,
				struct label_buffer *buffer);

/*
 * A cut stack lacks its callers, so a figure with callees may be off by as much as the sides differ
 * in their share of cut stacks. This widens its noise by that.
 */
void change_allow_for_cuts(struct share_change *change, const struct share_change *cut);

#endif
