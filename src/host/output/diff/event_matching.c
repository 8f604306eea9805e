#include "base/text.h"
#include "host/output/diff/diff.h"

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

static void decide(struct event_pairing *pairing, const struct output_context *context,
		   const struct stream_event *event)
{
	pairing->decided = true;
	pairing->several |= count_sampled_events(resolver_catalog(context->resolver)) > 1;
	if (!pairing->several && !text_equal(event->name, pairing->only->name))
		notify(context->notifier, "comparing %s with %s", pairing->only->name, event->name);
}

struct resolved event_pairing_apply(struct event_pairing *pairing,
				    const struct output_context *context,
				    const struct resolved *resolved)
{
	struct resolved paired = *resolved;

	if (resolved->type != RESOLVED_SAMPLE || !resolved->event)
		return paired;
	if (!pairing->inputs_ended) {
		pairing->several |= pairing->only && pairing->only != resolved->event;
		pairing->only = resolved->event;
	} else if (pairing->only) {
		if (!pairing->decided)
			decide(pairing, context, resolved->event);
		if (!pairing->several)
			paired.event = pairing->only;
	}
	return paired;
}
