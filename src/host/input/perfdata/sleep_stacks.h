/* To perf, each sample stands alone. So the second sample of a sleep gets the first one's stack. */
#ifndef HOST_INPUT_PERFDATA_SLEEP_STACKS_H
#define HOST_INPUT_PERFDATA_SLEEP_STACKS_H

#include "read/catalog.h"

/* All zeros is the start. */
struct sleep_stacks {
	bool are_expected; /* the stream has an event that samples sleeps */
	struct map firsts; /* by thread: a copy of the record */
};

void sleep_stacks_free(struct sleep_stacks *stacks);

/* Takes any record, once the catalog has seen it. Returns it, or a sample built in `buffer`. */
const struct perf_event_header *sleep_stacks_complete(struct sleep_stacks *stacks,
						      const struct perf_event_header *record,
						      const struct catalog *catalog,
						      struct record_buffer *buffer);

#endif
