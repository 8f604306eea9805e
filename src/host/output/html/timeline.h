/*
 * What happened and when, for an HTML page. The samples of one event are a series, and so are the
 * items of any other type, such as system calls. Each item is on a track: that of its thread, or
 * its input's track for items without one.
 */
#ifndef HOST_OUTPUT_HTML_TIMELINE_H
#define HOST_OUTPUT_HTML_TIMELINE_H

#include "host/output/html/stacks.h"

/* All zeros is the start. */
struct page_timeline {
	VECTOR(struct page_series) series;
	VECTOR(struct page_track) tracks;
	struct map track_numbers; /* by input and thread, plus 1 */
	uint32_t input;		  /* how many have ended */
	uint64_t base_time;	  /* this input's first; its times are stored relative to that */
	struct data_column starts;
	struct data_column offsets;
};

void page_timeline_add(struct page_timeline *timeline, struct page_stacks *stacks,
		       const struct resolved *item);

/* The number of a thread's track in this input. `thread` may be NULL. */
uint32_t page_timeline_track(struct page_timeline *timeline, const struct thread *thread);

/* A time of this input as the page stores it, for column_add_step(). */
uint64_t page_timeline_time(struct page_timeline *timeline, uint64_t time);

/* `start_time` is what `--time +SECONDS` counts from in this input. */
void page_timeline_end_input(struct page_timeline *timeline, uint64_t start_time);

/* Whether there are samples, calls or waits. */
bool page_timeline_has_profile(const struct page_timeline *timeline);

/* Also frees the timeline. */
void page_timeline_finish(struct page_timeline *timeline, struct page_data *data);

#endif
