/*
 * The distinct stacks of every run, as they were resolved. What two sides have in common is known
 * only when all runs have been read, so nothing is merged by name yet.
 */
#ifndef HOST_OUTPUT_DIFF_COMPARE_RUN_SET_H
#define HOST_OUTPUT_DIFF_COMPARE_RUN_SET_H

#include "base/string_pool.h"
#include "host/output/common/call_tree.h"
#include "host/output/diff/compare/amounts.h"
#include "host/output/table/sort_keys.h"

/* What one run has of one event. */
struct event_in_run {
	uint64_t samples;
	double weight;
	double time;   /* in nanoseconds; 0 where the event does not tell */
	bool recorded; /* true also if it gave no samples */
	bool has_stacks;
	bool without_kernel; /* the kernel was not sampled */
	bool by_ptrace;	     /* the kernel's time went to its callers */
};

/* An event, or a kind of wait. All runs share it by its name. */
struct run_event {
	const char *name;
	bool is_wait;
	bool is_asleep;		    /* a wait, or the samples of `perf record --off-cpu` */
	bool counts_time;	    /* its weights are nanoseconds */
	bool without_user;	    /* only the kernel was sampled */
	struct event_in_run *parts; /* by run */
};

/* All that one run has of one event, one stack and one value of each sort key. */
struct run_stack {
	uint32_t run;
	uint32_t event;
	uint32_t node; /* of `tree` */
	bool left_out; /* by a filter: it counts in the whole, and in no row */
	struct amount amount;
};

/* Start with zeros and the first two members. */
struct run_set {
	const struct sort_keys *keys;
	struct run_counts counts;

	uint32_t ended; /* how many runs; so also the number of the one that is being read */
	VECTOR(struct run_event) events;
	VECTOR(struct run_stack) stacks; /* in the order of their runs */
	/* A place stands for all frames of one function that the sort keys cannot tell apart. */
	VECTOR(const struct frame *) places;
	uint64_t lost[SIDE_COUNT];

	/* A path has the event, a label for each sort key, and the places from the outermost. */
	struct call_tree tree;
	struct string_pool labels;
	struct call_tree place_keys;
	VECTOR(uint32_t) places_by_key;	  /* these three hold a number plus 1 */
	VECTOR(uint32_t) places_by_frame; /* by frame id */
	VECTOR(uint32_t) last_stacks;	  /* by node */
};

/* Takes samples, waits and losses, and ignores the rest. */
void run_set_add(struct run_set *runs, const struct resolved *resolved);

/* `catalog` is that of the run which has ended. */
void run_set_end_one(struct run_set *runs, const struct catalog *catalog);

void run_set_free(struct run_set *runs);

/* All zeros is the start. It may be used again and again; then free `places.items`. */
struct run_path {
	const char *labels[MAX_SORT_KEYS]; /* NULL for a key that goes by frames */
	VECTOR(uint32_t) places;	   /* innermost first */
};

void run_set_read_path(const struct run_set *runs, const struct run_stack *stack,
		       struct run_path *path);

#endif
