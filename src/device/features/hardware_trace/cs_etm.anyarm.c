/*
 * Arm CoreSight: ETMv3, PTM, ETMv4 and ETE. perf decodes it, by each CPU's registers.
 *
 * The kernel opens an event with any terms. One that a CPU's unit cannot do fails only when the
 * event starts, or spoils the trace, so the terms are checked here against the units' registers.
 */
#include "base/text.h"
#include "device/features/hardware_trace/aux_unit.h"
#include "device/kernel/names.h"
#include "device/kernel/namespaces.h"

#define INFO_VERSION 1
#define MAGIC_UNIT 0x1010101010101010 /* times the version, where ETE is 5 */
#define ETE_ARCHITECTURE 0x5a13	      /* in TRCDEVARCH */
#define FIRST_TRACE_ID 0x10	   /* Linux numbered its sources so until it began to report them */
#define ID_OF_32_BITS 4		   /* as a size in TRCIDR2 */
#define TIMESTAMPS_AT_SYNC_ONLY 15 /* where `timestamp` is an interval; it needs no counter */

enum etm_option {
	BRANCH_BROADCAST,
	CYCLE_COUNTS,
	CONTEXT_ID,
	EL1_CONTEXT_ID,
	EL2_CONTEXT_ID,
	TIMESTAMPS,
	RETURN_STACK,
	OPTION_COUNT
};

/* Each option's term, and what the driver sets for it in ETMv3's ETMCR and in TRCCONFIGR. */
static const struct {
	char term[20];
	uint32_t etmcr;
	uint32_t trcconfigr;
} options[OPTION_COUNT] = {
	[BRANCH_BROADCAST] = { "branch_broadcast", 0, 1 << 3 },
	[CYCLE_COUNTS] = { "cycacc", 1 << 12, 1 << 4 },
	[CONTEXT_ID] = { "contextid", 0, 0 }, /* whichever of the next two holds the PID */
	[EL1_CONTEXT_ID] = { "contextid1", 0, 1 << 6 },
	[EL2_CONTEXT_ID] = { "contextid2", 0, 1 << 7 | 1 << 15 }, /* it travels as a VMID */
	[TIMESTAMPS] = { "timestamp", 1 << 28, 1 << 11 },
	[RETURN_STACK] = { "retstack", 1 << 29, 1 << 12 },
};

#define EL2_CONTEXT_ID_MASK (1 << 15) /* in attr.config; before it, `contextid` was EL1's alone */

/* One CPU's unit. */
struct etm {
	char folder[16];
	unsigned version; /* 3, which PTM counts as; 4; 5 for ETE; or 0 if the CPU has none */
	bool can[OPTION_COUNT];
};

static unsigned read_field(const struct event_spec *spec, const struct etm *etm, const char *name,
			   unsigned lowest, unsigned width)
{
	return (unsigned)(aux_unit_number(spec, etm->folder, name, 16) >> lowest &
			  (bit(width) - 1));
}

static bool kernel_is_at_el2(const struct event_spec *spec)
{
	return aux_unit_mask(spec, "contextid") == EL2_CONTEXT_ID_MASK;
}

static void read_version_4(const struct event_spec *spec, struct etm *etm)
{
	/* The driver has one of the unit's counters bring on the timestamps. */
	bool lacks_counter = read_field(spec, etm, "trcidr/trcidr5", 0, 32) &&
			     !read_field(spec, etm, "trcidr/trcidr5", 28, 3) &&
			     aux_unit_value(spec, "timestamp") != TIMESTAMPS_AT_SYNC_ONLY;
	bool at_el2 = kernel_is_at_el2(spec);

	etm->version = 4 + (read_field(spec, etm, "mgmt/trcdevarch", 0, 16) == ETE_ARCHITECTURE);
	etm->can[BRANCH_BROADCAST] = read_field(spec, etm, "trcidr/trcidr0", 5, 1);
	etm->can[CYCLE_COUNTS] = read_field(spec, etm, "trcidr/trcidr0", 7, 1);
	etm->can[RETURN_STACK] = read_field(spec, etm, "trcidr/trcidr0", 9, 1);
	etm->can[TIMESTAMPS] = read_field(spec, etm, "trcidr/trcidr0", 24, 5) && !lacks_counter;
	etm->can[EL1_CONTEXT_ID] = read_field(spec, etm, "trcidr/trcidr2", 5, 5) == ID_OF_32_BITS;
	etm->can[EL2_CONTEXT_ID] = at_el2 && read_field(spec, etm, "trcidr/trcidr2", 29, 2) &&
				   read_field(spec, etm, "trcidr/trcidr2", 10, 5) >= ID_OF_32_BITS;
	etm->can[CONTEXT_ID] = etm->can[at_el2 ? EL2_CONTEXT_ID : EL1_CONTEXT_ID];
}

/* Linux's driver for these has no context ids, and no interval for timestamps. */
static void read_version_3(const struct event_spec *spec, struct etm *etm)
{
	etm->version = 3;
	etm->can[CYCLE_COUNTS] = true;
	etm->can[TIMESTAMPS] = read_field(spec, etm, "mgmt/etmccer", 22, 1) &&
			       aux_unit_value(spec, "timestamp") <= 1;
	etm->can[RETURN_STACK] = read_field(spec, etm, "mgmt/etmccer", 23, 1);
}

static struct etm read_etm(const struct event_spec *spec, unsigned cpu)
{
	struct etm etm = { 0 };

	text_format(etm.folder, sizeof(etm.folder), "cpu%u", cpu);
	if (read_field(spec, &etm, "trcidr/trcidr0", 0, 32))
		read_version_4(spec, &etm);
	else if (read_field(spec, &etm, "mgmt/etmidr", 0, 32))
		read_version_3(spec, &etm);
	return etm;
}

/*
 * Notes the CPUs that have a unit. Without timestamps and context ids perf cannot tell the threads
 * on a CPU apart, so they are on where all units have them. The kernel gives no context ids for
 * tasks in a PID namespace.
 */
static void set_defaults(struct event_spec *spec)
{
	bool timestamps = true, context_ids = !namespace_has_own_pids(NULL);
	struct cpu_set present;

	cpu_set_present(&present);
	spec->has_cpus = true;
	spec->cpus = (struct cpu_set){ 0 };
	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!cpu_set_has(&present, cpu))
			continue;

		struct etm etm = read_etm(spec, cpu);

		if (!etm.version)
			continue;
		cpu_set_add(&spec->cpus, cpu);
		timestamps &= etm.can[TIMESTAMPS];
		context_ids &= etm.can[CONTEXT_ID];
	}
	aux_unit_set(spec, "timestamp", timestamps);
	aux_unit_set(spec, "contextid", context_ids);
}

static int check_terms(const struct event_spec *spec, unsigned cpu, struct error *err)
{
	struct etm etm = read_etm(spec, cpu);

	/* The driver does without a return stack where there is none. */
	for (unsigned i = 0; etm.version && i < OPTION_COUNT; i++) {
		unsigned value = aux_unit_value(spec, options[i].term);

		if (value && !etm.can[i] && i != RETURN_STACK)
			return fail_usage(err,
					  "the trace unit of CPU %u does not take %s=%u\n"
					  "leave that term out",
					  cpu, options[i].term, value);
	}
	if (etm.version == 3 && spec->filter)
		return fail_usage(err, "Linux has no address filters for ETMv3 and PTM\n"
				       "leave out --filter");
	return 0;
}

static int adjust(struct event_plan *plan, const struct aux_setup *setup, struct error *err)
{
	const struct event_spec *spec = setup->spec;

	for (unsigned cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpu_set_has(&plan->target.cpus, cpu) && check_terms(spec, cpu, err))
			return -1;
	}
	if (setup->per_thread)
		return 0;
	if (!aux_unit_value(spec, "contextid") || namespace_has_own_pids(NULL))
		notify(plan->notifier, "the trace has no context ids, so threads may be mixed "
				       "up\nuse --per-thread");
	else if (!aux_unit_value(spec, "timestamp"))
		notify(plan->notifier, UNTIMED_TRACE);
	return 0;
}

/* What the driver makes of the terms in the unit's configuration register. */
static uint64_t configuration(const struct event_spec *spec, const struct etm *etm)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < OPTION_COUNT; i++) {
		unsigned meant = i != CONTEXT_ID	  ? i
				 : kernel_is_at_el2(spec) ? EL2_CONTEXT_ID
							  : EL1_CONTEXT_ID;

		if (etm->can[i] && aux_unit_value(spec, options[i].term))
			value |= etm->version == 3 ? options[meant].etmcr
						   : options[meant].trcconfigr;
	}
	return value;
}

/* Returns false for a CPU that has no unit. */
static bool put_cpu(struct builder *out, const struct event_spec *spec, unsigned cpu)
{
	struct etm etm = read_etm(spec, cpu);
	struct name_reader registers = { .next = "mgmt/etmccer mgmt/etmidr" };
	unsigned count = 2;

	if (!etm.version)
		return false;
	if (etm.version > 3) {
		registers.next = "trcidr/trcidr0 trcidr/trcidr1 trcidr/trcidr2 trcidr/trcidr8 "
				 "mgmt/trcauthstatus mgmt/trcdevarch";
		count = etm.version + 1;
	}
	builder_u64(out, MAGIC_UNIT * etm.version);
	builder_u64(out, cpu);
	builder_u64(out, 2 + count);
	builder_u64(out, configuration(spec, &etm));
	builder_u64(out, FIRST_TRACE_ID + 2 * cpu);
	while (count-- && names_next(&registers))
		builder_u64(out, aux_unit_number(spec, etm.folder, registers.spelling, 16));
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
	.no_area_remedy = "there is no path to a sink: load the drivers of the sink and the "
			  "funnels, or name a sink of /sys/bus/event_source/devices/cs_etm/sinks, "
			  "as in cs_etm/@tmc_etr0/",
	.set_defaults = set_defaults,
	.adjust = adjust,
	.put_info = put_info,
};
