#include "device/features/probes/probes.h"

#include "base/text.h"
#include "device/features/probes/definition.h"
#include "device/kernel/fetch/plan.h"
#include "device/kernel/tracefs.h"

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	if (!plan->ptrace)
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

/*
 * Where a return probe's registers are leftovers, its address may be one. The kernel also often
 * takes it for user code, and then gives those registers as the user's, with a stack from their
 * pointer.
 */
static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	struct tracefs_field caller = { drain_plan(drain)->events.events[event].caller_offset,
					sizeof(long) };

	(void)state;
	if (!arch_native->return_probes_lack_state || !caller.offset)
		return true;
	sample->ip = tracefs_field_read(caller, 0, sample->raw);
	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return true;
	sample->misc ^= PERF_RECORD_MISC_USER ^ PERF_RECORD_MISC_KERNEL;
	sample->user = (struct sample_registers){ 0 };
	sample->callchain_count = sample->stack_room = sample->stack.size = 0;
	return true;
}

const struct feature probes_feature = {
	.prepare = prepare,
	.adjust_events = adjust_events,
	.describe = describe,
	.see_sample = see_sample,
};
