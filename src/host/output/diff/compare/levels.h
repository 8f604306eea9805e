/*
 * Brings the stacks of all runs to the level of detail that they have in common. Otherwise a module
 * that is missing, stripped or without DWARF on one side would look like a change in the program.
 */
#ifndef HOST_OUTPUT_DIFF_COMPARE_LEVELS_H
#define HOST_OUTPUT_DIFF_COMPARE_LEVELS_H

#include "host/output/diff/compare/event_pairs.h"

/* One of the runs' places, as all runs can show it. */
struct level_place {
	struct frame frame;	  /* its id is the place's number, and its function is the next */
	struct function function; /* with the same id */
	/* If `function` stands for all that have no counterpart: the label of this one. */
	const char *unmatched_label;
	bool is_lump;	 /* `function` stands for several, which cannot be told apart */
	bool left_out;	 /* it is inlined, and some run does not know that */
	bool ends_stack; /* some run cannot be unwound beyond it */
};

struct levels {
	const struct run_set *runs;
	struct event_pairing *pairings; /* by event */
	struct level_place *places;	/* and one more, as the root of the stacks that are ended */
	size_t place_count;
	struct string_pool labels;
};

/* Says in `notes` what was given up. */
void levels_find(struct levels *levels, const struct run_set *runs, struct sentences *notes);
void levels_free(struct levels *levels);

/* All zeros is the start. It may be used again and again. */
struct level_path {
	struct run_path read;
	uint32_t event; /* that it is counted as */
	/* Each is that of a level_place, innermost first. A cut stack ends with the reason. */
	VECTOR(const struct frame *) frames;
	bool is_cut;
};

/* False for a stack that some run could not have recorded. */
bool levels_read_path(const struct levels *levels, const struct run_stack *stack,
		      struct level_path *path);
void level_path_free(struct level_path *path);

#endif
