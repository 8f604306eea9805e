#include "device/features/events/events.h"

static void describe(void *state, struct drain *drain)
{
	const struct event_plan *plan = drain_plan(drain);
	struct error err;

	(void)state;
	if (event_list_put_formats(&plan->events, drain_sink(drain), drain_buffer(drain), &err) < 0)
		notify(plan->notifier, "%s", err.text);
}

const struct feature events_feature = { .describe = describe };
