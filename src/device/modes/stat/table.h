/* Prints counts, as a table or as one JSON array. */
#ifndef DEVICE_MODES_STAT_TABLE_H
#define DEVICE_MODES_STAT_TABLE_H

#include "base/json.h"
#include "device/modes/stat/counters.h"

struct count_table {
	struct printer *out;
	bool as_json;
	bool intervals; /* each row says when its interval ended */
	struct json json;
};

void count_table_begin(struct count_table *table);

/* Prints what changed in the `duration` that ended at `time`, which counts from the start. */
void count_table_add(struct count_table *table, const struct stat_counters *counters, uint64_t time,
		     uint64_t duration);

void count_table_end(struct count_table *table, uint64_t elapsed);

#endif
