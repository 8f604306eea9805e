/* The table of `perflet top`: what has been hot lately. */
#ifndef HOST_OUTPUT_TABLE_HOT_TABLE_H
#define HOST_OUTPUT_TABLE_HOT_TABLE_H

#include "host/output/table/tally.h"

/* Start with zeros and the tally's keys. */
struct hot_table {
	struct sample_tally tally;
	uint64_t samples;
	uint64_t lost;
	uint64_t first_time;
	uint64_t last_time;
};

void hot_table_add(struct hot_table *table, const struct resolved *resolved);

/* Prints fewer than the view's height of lines, if that has room for a row of each event. */
void hot_table_show(const struct hot_table *table, struct view *view, const char *hint);

/* Takes a quarter off the weight of what came so far. Sample counts stay. */
void hot_table_fade(struct hot_table *table);

#endif
