#include "device/features/probes/probes.h"

#include "base/text.h"
#include "device/features/probes/definition.h"
#include "device/kernel/fetch/plan.h"

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)plan, (void)err;
	definitions_sweep_if_mounted();
	return 0;
}

static bool tests_null(const struct event_spec *spec)
{
	for (size_t i = 0; i < spec->fetches->count; i++) {
		const struct fetch_item *item = &spec->fetches->items[i].item;

		for (const char *word = spec->filter; item->source == SOURCE_NONE && *word;) {
			size_t length = identifier_length(word);

			if (length == strlen(item->name) && text_after(word, item->name))
				return true;
			word += length ? length : 1;
		}
	}
	return false;
}

/* Where a value is always null, the kernel has no field for it, and would refuse the filter. */
static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (struct event_spec *spec = plan->events.events;
	     spec < plan->events.events + plan->events.count; spec++) {
		if (spec->provider == &probe_provider && spec->filter && tests_null(spec)) {
			notify(plan->notifier, "%s: no hit passes the filter where it tests a null",
			       spec->name);
			spec->filter = "common_pid<0";
		}
	}
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	fetch_plans_describe(&drain_plan(drain)->events, true, drain_sink(drain),
			     drain_buffer(drain));
}

const struct feature probes_feature = { .prepare = prepare,
					.adjust_events = adjust_events,
					.describe = describe };
