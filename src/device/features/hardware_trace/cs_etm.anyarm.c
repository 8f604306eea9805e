/* Arm CoreSight: ETMv3, ETMv4 and ETE. perf decodes it, by each CPU's registers. */
#include "base/text.h"
#include "device/features/hardware_trace/aux_unit.h"
#include "device/kernel/names.h"

#define INFO_VERSION 1
#define MAGIC_UNIT 0x1010101010101010 /* times the version, where ETE is 5 */
#define ETE_ARCHITECTURE 0x5a13	      /* in TRCDEVARCH */
#define FIRST_TRACE_ID 0x10 /* Linux numbered its sources so until it began to report them */

/* Without these, perf cannot tell the threads on a CPU apart. */
static void set_defaults(struct event_spec *spec)
{
	aux_unit_set(spec, "timestamp", 1);
	aux_unit_set(spec, "contextid", 1);
}

/* attr.config has ETMv3's layout. This is what the driver makes of it in TRCCONFIGR. */
static uint64_t configuration_register(uint64_t config)
{
	static const uint8_t moves[][2] = {
		{ 8, 3 },   /* branch broadcast */
		{ 12, 4 },  /* cycle counts */
		{ 14, 6 },  /* context id */
		{ 15, 7 },  /* the context id of EL2, as a VMID... */
		{ 15, 15 }, /* ...that is taken from CONTEXTIDR_EL2 */
		{ 28, 11 }, /* timestamps */
		{ 29, 12 }, /* return stack */
	};
	uint64_t value = 0;

	for (size_t i = 0; i < COUNT_OF(moves); i++)
		value |= (config >> moves[i][0] & 1) << moves[i][1];
	return value;
}

/* Returns false for a CPU that has no unit. */
static bool put_cpu(struct builder *out, const struct event_spec *spec, unsigned cpu)
{
	struct name_reader registers = { .next = "mgmt/etmccer mgmt/etmidr" };
	unsigned version = 3, count = 2;
	char folder[16];

	text_format(folder, sizeof(folder), "cpu%u", cpu);
	if (aux_unit_number(spec, folder, "trcidr/trcidr0", 16)) {
		registers.next = "trcidr/trcidr0 trcidr/trcidr1 trcidr/trcidr2 trcidr/trcidr8 "
				 "mgmt/trcauthstatus mgmt/trcdevarch";
		version = 4 + ((aux_unit_number(spec, folder, "mgmt/trcdevarch", 16) & 0xffff) ==
			       ETE_ARCHITECTURE);
		count = version + 1;
	} else if (!aux_unit_number(spec, folder, "mgmt/etmidr", 16)) {
		return false;
	}
	builder_u64(out, MAGIC_UNIT * version);
	builder_u64(out, cpu);
	builder_u64(out, 2 + count);
	builder_u64(out,
		    version == 3 ? spec->attr.config : configuration_register(spec->attr.config));
	builder_u64(out, FIRST_TRACE_ID + 2 * cpu);
	while (count-- && names_next(&registers))
		builder_u64(out, aux_unit_number(spec, folder, registers.spelling, 16));
	return true;
}

static void put_info(struct builder *out, const struct event_plan *plan,
		     const struct aux_setup *setup)
{
	uint32_t count = 0;

	builder_u64(out, INFO_VERSION);

	void *count_field = builder_reserve(out, sizeof(count));

	builder_u32(out, setup->spec->attr.type);
	builder_u64(out, setup->snapshot_size != 0);
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++)
		count += cpu_set_has(&plan->target.cpus, cpu) && put_cpu(out, setup->spec, cpu);
	memcpy(count_field, &count, sizeof(count));
}

const struct aux_unit cs_etm_unit = {
	.pmu = "cs_etm",
	.kind = AUX_CS_ETM,
	.set_defaults = set_defaults,
	.put_info = put_info,
};
