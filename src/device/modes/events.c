#include "device/modes/events.h"

#include "device/features/events/events.h"
#include "device/features/hardware_trace/hardware_trace.h"
#include "device/features/probes/probes.h"

const struct event_catalog linked_events = {
	.providers = (const struct event_provider *const[]){ &probe_provider, &generic_provider,
							     &breakpoint_provider, &pmu_provider,
							     &tracepoint_provider, NULL },
	.set_pmu_defaults = hardware_trace_set_defaults,
};
