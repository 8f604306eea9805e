/* A filter, parsed. */
#ifndef HOST_RESOLVE_SESSION_SELECTION_H
#define HOST_RESOLVE_SESSION_SELECTION_H

#include "host/resolve/model/filter.h"
#include "host/resolve/model/resolved.h"

struct time_bound {
	uint64_t time;
	bool relative; /* to the start of the stream */
};

struct selection {
	const struct filter *filter;
	struct map pids;
	struct map tids;
	struct time_bound from;
	struct time_bound to; /* inclusive */
	bool event_met;	      /* something has passed --event */
};

/* `filter` must outlive the selection, which is to be freed also after a failure. */
int selection_parse(struct selection *selection, const struct filter *filter, struct error *err);
void selection_free(struct selection *selection);

bool selection_accepts(struct selection *selection, const struct resolved *resolved,
		       uint64_t stream_start);

#endif
