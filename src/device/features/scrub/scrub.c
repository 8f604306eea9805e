#include "device/features/scrub/scrub.h"

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct scrub_settings *)settings)->asked;
}

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	(void)err;
	plan->scrubbed |= wanted(settings, plan);
	return 0;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	bool had_fields = false;

	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (spec->roles != ROLE_SAMPLED || spec->is_crash)
			continue;
		had_fields |= (spec->attr.sample_type & PERF_SAMPLE_RAW) != 0;
		spec->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	}
	if (had_fields)
		notify(plan->notifier, "--scrub leaves out the fields of tracepoints and probes");

	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	drain_put_property(drain, PROPERTY_SCRUBBED, "yes");
}

const struct option_spec scrub_options[] = {
	{ "scrub", 0, NULL, option_flag, offsetof(struct scrub_settings, asked),
	  "store no data of the program: not even named registers or tracepoints' fields" },
	{ 0 },
};

const struct feature scrub_feature = {
	.stage = STAGE_STORE,
	.prepare = prepare,
	.wanted = wanted,
	.adjust_events = adjust_events,
	.describe = describe,
};
