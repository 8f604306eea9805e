/* Which events of the runs are compared with each other, and what all their runs have recorded. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_EVENT_PAIRS_H
#define HOST_OUTPUT_DIFF_COMPARE_EVENT_PAIRS_H

#include "host/output/diff/compare/run_set.h"
#include "host/output/diff/compare/sentences.h"

/*
 * Events are matched by name. Where each run has only one, they are matched whatever their names:
 * cycles on one machine may be cpu-clock:u on another.
 */
struct event_pairing {
	uint32_t counted_as; /* the number of an event, which may be this one */

	/* The rest is set only for an event that is counted as itself. */
	const char *other_name; /* of an event that is counted as this one, or NULL */
	bool other_unit;	/* that one's periods cannot be added to these */
	bool other_kind;	/* nor does it measure the same thing */
	uint64_t samples[SIDE_COUNT];
	bool unrecorded[SIDE_COUNT]; /* some run did not record it */

	/* What some runs lack and others have. */
	bool lacks_stacks;
	bool lacks_kernel;
	bool kernel_goes_to_callers;
};

/* Gives one for each of the runs' events. The caller frees the array. */
struct event_pairing *event_pairs_find(const struct run_set *runs, struct sentences *notes);

#endif
