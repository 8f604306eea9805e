#include "host/output/diff/event_matching.h"

#include "base/text.h"

static size_t count_sampled_events(const struct catalog *catalog)
{
	size_t count = 0;

	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];

		count += event && (event->roles & ROLE_SAMPLED) &&
			 !(event->attr.type == PERF_TYPE_SOFTWARE &&
			   event->attr.config == PERF_COUNT_SW_DUMMY);
	}
	return count;
}

static void decide(struct event_matching *matching, const struct output_context *context,
		   const struct stream_event *event)
{
	matching->decided = true;
	matching->several |= count_sampled_events(resolver_catalog(context->resolver)) > 1;
	if (!matching->several && !text_equal(event->name, matching->only->name))
		notify(context->notifier, "comparing %s with %s", matching->only->name,
		       event->name);
}

struct resolved event_matching_apply(struct event_matching *matching,
				     const struct output_context *context,
				     const struct resolved *resolved)
{
	struct resolved paired = *resolved;

	if (resolved->type != RESOLVED_SAMPLE || !resolved->event)
		return paired;
	if (!matching->inputs_ended) {
		matching->several |= matching->only && matching->only != resolved->event;
		matching->only = resolved->event;
	} else if (matching->only) {
		if (!matching->decided)
			decide(matching, context, resolved->event);
		if (!matching->several)
			paired.event = matching->only;
	}
	return paired;
}
