/* The table of `perflet top`: what has been hot lately. */
#ifndef HOST_OUTPUT_TABLE_HOT_TABLE_H
#define HOST_OUTPUT_TABLE_HOT_TABLE_H

#include "host/output/table/tally.h"

/* Start with zeros and the tally's keys. */
struct hot_table {
	struct sample_tally tally;
	uint64_t samples;
	uint64_t lost;
	uint64_t left_out; /* samples that came while the user had paused; the caller counts them */
	uint64_t first_time;
	uint64_t last_time;
};

void hot_table_add(struct hot_table *table, const struct resolved *resolved);

/* The first line of a table: the samples, their span of time and the losses. */
struct label_buffer hot_table_summary(const struct hot_table *table);

/* Prints fewer than the view's height of lines, if that has room for a row of each event. */
void hot_table_show(const struct hot_table *table, struct view *view);

/* Takes a quarter off the weight of what came so far. Sample counts stay. */
void hot_tally_fade(struct sample_tally *tally);
uint64_t hot_weight_faded(uint64_t weight);

/* Either may be NULL. */
bool hot_labels_equal(const char *a, const char *b);

/* The figures of a struct tally_row that a table shows. */
extern const struct column hot_columns[];

#endif
