#include "device/features/precise/precise.h"

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		struct perf_event_attr *attr = &plan->events.events[i].attr;

		if (attr->precise_ip && (attr->sample_type & PERF_SAMPLE_STACK_USER))
			attr->exclude_callchain_user = 0;
	}
	return 0;
}

/* The rest of the chain is whatever the kernel found by following a frame pointer. */
static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;

	(void)state, (void)drain, (void)event;
	for (size_t i = 0; (sample->type & PERF_SAMPLE_STACK_USER) && i < sample->callchain_count;
	     i++) {
		if (sample->callchain[i] == (uint64_t)PERF_CONTEXT_USER)
			sample->callchain_count =
				min_size(sample->callchain_count, in_user ? i + 2 : i);
	}
	return true;
}

const struct feature precise_feature = { .adjust_events = adjust_events, .see_sample = see_sample };
