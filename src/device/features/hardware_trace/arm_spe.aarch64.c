/* Arm's Statistical Profiling Extension. */
#include <fcntl.h>

#include "base/text.h"
#include "device/features/hardware_trace/aux_unit.h"
#include "device/kernel/events/pmu.h"

/* Operations between samples. The hardware's least would write 100 MB a second. */
#define DEFAULT_PERIOD 65536

static void set_defaults(struct event_spec *spec)
{
	spec->attr.sample_period =
		max_u64(aux_unit_number(spec, "caps", "min_interval", 10), DEFAULT_PERIOD);
	aux_unit_set(spec, "ts_enable", 1);
	aux_unit_set(spec, "jitter", 1);
}

/* perf gives the samples that it decodes the fields that the unit's event names. */
static int adjust(struct event_plan *plan, const struct aux_setup *setup, struct error *err)
{
	(void)plan, (void)err;
	setup->spec->attr.sample_type |= PERF_SAMPLE_DATA_SRC;
	return 0;
}

static void put_info(struct builder *out, const struct event_plan *plan,
		     const struct aux_setup *setup)
{
	(void)plan;
	builder_u64(out, setup->spec->attr.type);
	builder_u64(out, !setup->per_thread);
}

static void name_processor(char *out, size_t size)
{
	char path[PATH_SIZE];

	text_format(path, sizeof(path), "%s/devices/system/cpu/cpu0/regs/identification/midr_el1",
		    sysfs_root());
	/* perf cannot read an SPE trace that names no processor. */
	if (!file_read_text(AT_FDCWD, path, out, size))
		text_copy(out, size, "0x0");
}

static uint64_t read_counter(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

const struct aux_unit arm_spe_unit = {
	.pmu = "arm_spe",
	.kind = AUX_ARM_SPE,
	.set_defaults = set_defaults,
	.put_info = put_info,
	.adjust = adjust,
	.name_processor = name_processor,
	.read_counter = read_counter,
};
