/* Stands in for this folder in a build without it. */
#include "device/features/hardware_trace/hardware_trace.h"

FEATURE_LEFT_OUT(hardware_trace, LEFT_OUT_OPTION("snapshot", 'S'), LEFT_OUT_OPTION("aux-sample", 0),
		 LEFT_OUT_OPTION("kcore", 0), LEFT_OUT_OPTION("per-thread", 0));

int hardware_trace_set_defaults(struct event_spec *spec, struct error *err)
{
	const struct arch_unit *unit = arch_unit_by_pmu(arch_native, spec->pmu);

	return unit && unit->kind == ARCH_UNIT_AUX ? fail_left_out(err, "hardware_trace") : 0;
}
