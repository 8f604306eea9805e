/* Stands in for this folder in a build without it. */
#include "device/features/events/events.h"
#include <string.h>

/* A name with terms or with a system can only be of the kinds that are left out. */
static int refuse(const struct event_request *request, struct error *err)
{
	return request->terms || strchr(request->name, ':') ? fail_left_out(err, "events") : 0;
}

const struct event_provider breakpoint_provider = { .parse = refuse };
const struct event_provider pmu_provider = { .parse = refuse };
const struct event_provider tracepoint_provider = { .parse = refuse };
