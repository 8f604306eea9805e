/*
 * When each thread was running, ready and asleep, for an HTML page. A thread has a lane: a row of
 * spans, each of which lasts until the next one starts. The page gets the lanes of the target's
 * threads, and of the outsiders that woke one of those or held it up.
 */
#ifndef HOST_OUTPUT_HTML_STATES_H
#define HOST_OUTPUT_HTML_STATES_H

#include "host/output/html/timeline.h"

/* All zeros is the start. */
struct page_states {
	VECTOR(struct state_lane) lanes; /* by thread id */
	size_t first_lane;		 /* of the current input */
	uint32_t written_lanes;
	struct data_column threads;
	struct data_column tracks;
	struct data_column are_outsiders;
	struct data_column blames;
};

void page_states_add(struct page_states *states, struct page_timeline *timeline,
		     const struct resolved *state);

/* Has the page show this thread, even if it is an outsider. `blame` is its part of a delay. */
void page_states_show(struct page_states *states, const struct thread *thread, uint64_t blame);

/* Writes the input's lanes. It comes before page_timeline_end_input(). */
void page_states_end_input(struct page_states *states, struct page_timeline *timeline,
			   struct page_data *data);

/* Also frees the states. */
void page_states_finish(struct page_states *states, struct page_data *data);

#endif
