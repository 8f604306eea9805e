/* What an event can do without when the kernel refuses it. */
#ifndef DEVICE_KERNEL_EVENTS_EVENT_STEPS_H
#define DEVICE_KERNEL_EVENTS_EVENT_STEPS_H

#include "device/kernel/events/event_open.h"

/* In the order in which they are tried. */
enum event_step {
	STEP_FREQUENCY,

	/* What a kernel lacks for every event, newest first. */
	STEP_LOST_COUNT,
	STEP_BUILD_ID,
	STEP_WEIGHT_STRUCT,
	STEP_TEXT_POKE,
	STEP_CGROUP,
	STEP_BRANCH_INDEX,
	STEP_KSYMBOL,
	STEP_MAX_STACK,
	STEP_CONTEXT_SWITCH,
	STEP_CLOCK,
	STEP_CHAIN_DUMP,
	STEP_ATTR_SIZE,
	STEP_USER_ONLY,

	/* What one PMU lacks. */
	STEP_PMU_IN_CONFIG,
	STEP_EXCLUDE_GUEST,
	STEP_PRECISE_2,
	STEP_PRECISE_1,
	STEP_PRECISE_0,
	STEP_EXCLUDE_MODES,
	STEP_COUNT
};

#define STEPS_OF_KERNEL ((1U << STEP_PMU_IN_CONFIG) - (1U << STEP_LOST_COUNT))

union event_attr {
	struct perf_event_attr attr;
	uint64_t words[17];
};

/* The event's attribute after a set of steps. */
union event_attr event_steps_apply(const struct event_opener *opener, const struct event_spec *spec,
				   uint32_t steps);

/* Whether the kernel may have given this errno for what the step takes away. */
bool event_step_answers(enum event_step step, int number);

/* Explains why the kernel refused an event after these steps, and returns -1. */
int event_fail_refused(const struct event_opener *opener, const struct event_spec *spec,
		       const struct event_place *place, uint32_t steps, int number,
		       struct error *err);

#endif
