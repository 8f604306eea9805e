/* The longest delays of each thread with their causes in words, for an HTML page. */
#ifndef HOST_OUTPUT_HTML_DELAYS_H
#define HOST_OUTPUT_HTML_DELAYS_H

#include "host/output/html/states.h"

/* All zeros is the start. */
struct page_delays {
	VECTOR(struct thread_delays) threads; /* by id */
	struct data_column tracks;
	struct data_column times;
	struct data_column durations;
	struct data_column titles;
	struct data_column first_causes;
	struct data_column line_counts;
	struct data_column lines;
};

/* Takes an item that is held up. */
void page_delays_add(struct page_delays *delays, const struct resolved *item);

/* Has the threads behind the input's delays shown, so it comes before page_states_end_input(). */
void page_delays_end_input(struct page_delays *delays, struct page_states *states,
			   struct page_timeline *timeline);

/* Also frees the delays. */
void page_delays_finish(struct page_delays *delays, struct page_data *data);

#endif
