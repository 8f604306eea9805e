/* Intel Processor Trace. */
#include <cpuid.h>

#include "base/text.h"
#include "device/features/hardware_trace/aux_unit.h"
#include "device/features/hardware_trace/kernel_code.h"

#define USUAL_PERIOD 3 /* an MTC every 8 crystal clocks, a PSB every 16 KiB */
#define SHORTEST_PSB_PERIOD (2 * KIB)
#define NUMBER 15 /* all of a term that is one, and not a flag */
#define CPUID_CLOCK_RATIO 0x15

/* A flag needs its capability. For a number, that has a bit for each value that works. */
static const struct {
	char term[11];
	uint8_t bits;
	char capability[18];
} limits[] = {
	{ "mtc", 1, "mtc" },
	{ "cyc", 1, "psb_cyc" },
	{ "ptw", 1, "ptwrite" },
	{ "pwr_evt", 1, "power_event_trace" },
	{ "event", 1, "event_trace" },
	{ "notnt", 1, "tnt_disable" },
	{ "mtc_period", NUMBER, "mtc_periods" },
	{ "cyc_thresh", NUMBER, "cycle_thresholds" },
	{ "psb_period", NUMBER, "psb_periods" },
};

static uint64_t capability(const struct event_spec *spec, const char *name)
{
	return aux_unit_number(spec, "caps", name, 16);
}

/* The largest that works up to `wanted`, or else the smallest. */
static unsigned nearest_value(uint64_t valid, unsigned wanted)
{
	uint64_t below = valid & (bit(wanted + 1) - 1);

	return below   ? 63 - (unsigned)__builtin_clzll(below)
	       : valid ? (unsigned)__builtin_ctzll(valid)
		       : 0;
}

static void set_defaults(struct event_spec *spec)
{
	uint64_t mtc_periods = capability(spec, "mtc") ? capability(spec, "mtc_periods") : 0;

	aux_unit_set(spec, "tsc", 1);
	/* Kernels that have "pt" trace branches only when told to. */
	aux_unit_set(spec, "pt", 1);
	aux_unit_set(spec, "branch", 1);
	if (!mtc_periods)
		return;
	aux_unit_set(spec, "mtc", 1);
	aux_unit_set(spec, "mtc_period", nearest_value(mtc_periods, USUAL_PERIOD));
	aux_unit_set(spec, "psb_period",
		     nearest_value(capability(spec, "psb_periods"), USUAL_PERIOD));
}

/* Decoding starts at a PSB, so a short stretch of trace needs them close together. */
static void fit_psb_period(struct event_spec *spec, uint64_t size)
{
	unsigned period = aux_unit_value(spec, "psb_period");

	while (period && SHORTEST_PSB_PERIOD << period > size / 2)
		period--;
	aux_unit_set(spec, "psb_period",
		     nearest_value(capability(spec, "psb_periods") | 1, period));
}

static int adjust(struct event_plan *plan, const struct aux_setup *setup, struct error *err)
{
	struct event_spec *spec = setup->spec;

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		unsigned value = aux_unit_value(spec, limits[i].term);
		uint64_t valid = capability(spec, limits[i].capability) << (limits[i].bits == 1);

		if (!value || (valid & bit(value)))
			continue;
		error_set(err, 0, true, "this processor's %s does not take %s=%u\nit takes 0",
			  spec->pmu, limits[i].term, value);
		for (value = 1; value <= limits[i].bits; value++) {
			if (valid & bit(value))
				error_append(err, ", %u", value);
		}
		return -1;
	}
	aux_unit_set(spec, "pt", 1);
	if (setup->slice_size || setup->snapshot_size)
		fit_psb_period(spec, setup->slice_size ? setup->slice_size : setup->snapshot_size);
	if (!setup->per_thread && !aux_unit_value(spec, "tsc"))
		notify(plan->notifier, UNTIMED_TRACE);
	plan->events.events[plan->tracking].attr.text_poke = !spec->attr.exclude_kernel;
	return setup->kcore ? kernel_code_check(err) : 0;
}

static void put_info(struct builder *out, const struct event_plan *plan,
		     const struct aux_setup *setup)
{
	const struct event_spec *spec = setup->spec;
	unsigned denominator = 0, numerator = 0, unused;

	__get_cpuid(CPUID_CLOCK_RATIO, &denominator, &numerator, &unused, &unused);

	const uint64_t words[PT_INFO_COUNT] = {
		[PT_INFO_PMU_TYPE] = spec->attr.type,
		[PT_INFO_TIME_SHIFT] = setup->time.shift,
		[PT_INFO_TIME_MULTIPLIER] = setup->time.multiplier,
		[PT_INFO_TIME_ZERO] = setup->time.zero,
		[PT_INFO_HAS_TIME] = setup->time.valid,
		[PT_INFO_TSC_MASK] = aux_unit_mask(spec, "tsc"),
		[PT_INFO_NORETCOMP_MASK] = aux_unit_mask(spec, "noretcomp"),
		[PT_INFO_SWITCHES] =
			setup->per_thread ? 0 : 2 + (plan->target.kind == TARGET_SYSTEM),
		[PT_INFO_SNAPSHOTS] = setup->snapshot_size != 0,
		[PT_INFO_PER_CPU] = !setup->per_thread,
		[PT_INFO_MTC_MASK] = aux_unit_mask(spec, "mtc"),
		[PT_INFO_MTC_PERIOD_MASK] = aux_unit_mask(spec, "mtc_period"),
		[PT_INFO_TSC_PER_CRYSTAL_NUMERATOR] = numerator,
		[PT_INFO_TSC_PER_CRYSTAL_DENOMINATOR] = denominator,
		[PT_INFO_CYC_MASK] = aux_unit_mask(spec, "cyc"),
		[PT_INFO_NOMINAL_RATIO] = aux_unit_number(spec, ".", "max_nonturbo_ratio", 10),
		[PT_INFO_FILTER_LENGTH] = spec->filter ? strlen(spec->filter) : 0,
	};

	builder_put(out, words, sizeof(words));
	if (spec->filter)
		builder_string(out, spec->filter);
	builder_align(out, sizeof(*words));
	builder_u64(out, capability(spec, "event_trace"));
}

static void name_processor(char *out, size_t size)
{
	unsigned vendor[4] = { 0 }, signature = 0, unused;

	__cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, signature, unused, unused, unused);

	unsigned family = signature >> 8 & 0xf;

	text_format(out, size, "%s,%u,%u,%u", (const char *)vendor,
		    family + (family == 0xf ? signature >> 20 & 0xff : 0),
		    (signature >> 4 & 0xf) | (signature >> 12 & 0xf0), signature & 0xf);
}

static uint64_t read_counter(void)
{
	return __builtin_ia32_rdtsc();
}

const struct aux_unit intel_pt_unit = {
	.pmu = "intel_pt",
	.kind = AUX_INTEL_PT,
	.set_defaults = set_defaults,
	.put_info = put_info,
	.adjust = adjust,
	.name_processor = name_processor,
	.read_counter = read_counter,
	.put_kernel = kernel_code_put,
};
