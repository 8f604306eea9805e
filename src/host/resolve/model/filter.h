/* Which part of a recording a host command looks at. */
#ifndef HOST_RESOLVE_MODEL_FILTER_H
#define HOST_RESOLVE_MODEL_FILTER_H

#include "base/options.h"

/* The options as typed; each item may be a list with commas. All zeros lets everything through. */
struct filter {
	struct text_list pids;
	struct text_list tids;
	struct text_list comms;
	struct text_list events;
	const char *time; /* FROM,TO */
};

static inline bool filter_is_set(const struct filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count ||
	       filter->events.count || filter->time;
}

#endif
