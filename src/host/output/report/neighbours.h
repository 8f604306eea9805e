/* Who calls a row of the report, and whom it calls. */
#ifndef HOST_OUTPUT_REPORT_NEIGHBOURS_H
#define HOST_OUTPUT_REPORT_NEIGHBOURS_H

#include "host/output/table/tally.h"

/* One end of a call, as the row at the other end sees it. */
struct neighbour {
	uint64_t row; /* the row that sees it; the first member, for searching */
	uint64_t weight;
	uint64_t samples;
	uint32_t index; /* of its own row */
	const char *labels[MAX_SORT_KEYS];
};

struct neighbours {
	const struct sort_keys *keys;
	const struct tally_event *event;
	/* Both lists have an entry for every call, sorted by row, then by weight. */
	struct neighbour *callers;
	struct neighbour *callees;
};

void neighbours_start(struct neighbours *calls, const struct sort_keys *keys,
		      const struct tally_event *event);
void neighbours_free(struct neighbours *calls);

/* Members of the row's JSON object, or text. `context` is the struct neighbours. */
void neighbours_show(struct view *view, const void *row, void *context);

#endif
