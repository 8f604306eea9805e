#include "device/features/probes/probes.h"

#include "device/features/probes/definition.h"
#include "device/kernel/fetch/plan.h"

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)plan, (void)err;
	definitions_sweep_if_mounted();
	return 0;
}

static void describe(void *state, struct drain *drain)
{
	(void)state;
	fetch_plans_describe(&drain_plan(drain)->events, true, drain_sink(drain),
			     drain_buffer(drain));
}

const struct feature probes_feature = { .prepare = prepare, .describe = describe };
