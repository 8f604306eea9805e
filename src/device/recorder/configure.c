/* From the options to the attributes of every event. */

#include <strings.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "device/kernel/fetch/plan.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/tracepoints/traced.h"
#include "device/recorder/private.h"

/* An event that is sampled at every hit can come a thousand times as often as a timer. */
#define EVERY_HIT_DUMP_SIZE 8192

/* Turns names with commas into perf's mask. "" stands for every register. */
static int configure_register_mask(const struct arch *arch, const char *names, uint64_t *mask,
				   struct error *err)
{
	*mask = names && !*names ? arch->all_registers : 0;
	while (names && *names) {
		size_t length = strcspn(names, ",");
		char buffer[32];

		text_copy_part(buffer, sizeof(buffer), names, length);

		const char *name = text_trim(buffer);
		const struct arch_register *found =
			arch_register_by_name(arch, name + (*name == '%'));

		if (!found || !(arch->all_registers & bit(found->perf)))
			return fail_usage(err,
					  "%s has no register '%s' to sample\n"
					  "--user-regs=? lists them",
					  arch->name, name);
		*mask |= bit(found->perf);
		names += length + (names[length] == ',');
	}
	return 0;
}

static int parse_argument(struct event_plan *plan, struct event_argument *argument,
			  struct error *err)
{
	struct event_list *list = &plan->events;
	const char *text = !argument->text && plan->ptrace ? "cpu-clock" : argument->text;
	size_t fetch_count = 0;

	argument->first_event = list->count;
	while (argument->fetches[fetch_count])
		fetch_count++;
	if (text ? event_list_parse_with_fetches(list, text, argument->fetches, fetch_count,
						 plan->notifier, err) < 0
		 : event_list_add_default(list, &plan->opener, err) < 0)
		return -1;
	if (argument->text && !plan->ptrace)
		event_list_fall_back(list, argument->first_event, &plan->opener);
	argument->event_count = list->count - argument->first_event;
	for (size_t i = argument->first_event; argument->filter && i < list->count; i++)
		list->events[i].filter = argument->filter;
	return 0;
}

static int parse_arguments(struct event_plan *plan, struct event_arguments *arguments,
			   struct error *err)
{
	const struct record_options *options = plan->options;
	bool wants_default =
		arguments->count < MAX_EVENT_ARGUMENTS &&
		(!plan->needs_no_samples || plan->ptrace || record_options_tune_samples(options));

	plan->events.wants_addresses = options->data_addresses;
	plan->events.wants_latencies = options->weights;
	for (size_t i = 0; i < arguments->count; i++)
		wants_default &= arguments->items[i].use == USE_WATCHED;
	if (wants_default)
		arguments->items[arguments->count++] = arguments->shared;
	for (size_t i = 0; i < arguments->count; i++) {
		if (parse_argument(plan, &arguments->items[i], err) < 0)
			return -1;
	}
	return 0;
}

static uint64_t plan_frequency(const struct event_plan *plan)
{
	if (plan->options->frequency)
		return plan->options->frequency;
	if (plan->ptrace)
		return PTRACE_FREQUENCY;
	return plan->default_frequency ? plan->default_frequency : DEFAULT_FREQUENCY;
}

static void set_rate(const struct event_plan *plan, struct event_spec *spec)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attr = &spec->attr;
	bool asked_for = spec->roles & ROLE_SAMPLED;

	if (!(spec->settings & SET_PERIOD)) {
		attr->freq = 0;
		if (asked_for && options->period) {
			attr->sample_period = options->period;
		} else if (spec->every_hit || !asked_for) {
			attr->sample_period = 1;
		} else {
			attr->freq = 1;
			attr->sample_freq = plan_frequency(plan);
		}
	}
	if (plan->ptrace && asked_for && !spec->every_hit &&
	    (attr->freq ? attr->sample_freq > MOST_PTRACE_FREQUENCY
			: attr->sample_period < SECOND / MOST_PTRACE_FREQUENCY)) {
		notify(plan->notifier, "sampling at %u Hz, the most with ptrace",
		       MOST_PTRACE_FREQUENCY);
		attr->freq = 1;
		attr->sample_freq = MOST_PTRACE_FREQUENCY;
	}
	/* With this bit, the kernel samples a software event at every hit whatever its period. */
	if (attr->freq || attr->sample_period == 1 || plan->ptrace)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void choose_call_graph(const struct call_graph_option *option, struct event_spec *spec)
{
	bool follows_option = option->kind && !(spec->settings & SET_CALL_GRAPH) &&
			      ((spec->roles & ROLE_SAMPLED) || spec->call_graph > CALL_GRAPH_NONE);

	if (follows_option) {
		spec->call_graph = option->kind;
		spec->dump_size = option->dump_size;
	}
	if (!spec->call_graph)
		spec->call_graph =
			!spec->dump_size && (spec->every_hit || !(spec->roles & ROLE_SAMPLED))
				? CALL_GRAPH_NONE
				: CALL_GRAPH_DWARF;
	if (!spec->dump_size)
		spec->dump_size = spec->every_hit ? EVERY_HIT_DUMP_SIZE : DEFAULT_DUMP_SIZE;
}

static void set_call_graph(const struct event_plan *plan, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;

	choose_call_graph(&plan->options->call_graph, spec);
	/* Only the kernel follows frame pointers while recording. The host does so in a dump. */
	if (plan->ptrace && spec->call_graph == CALL_GRAPH_FP)
		spec->call_graph = CALL_GRAPH_DWARF;
	if (spec->call_graph != CALL_GRAPH_NONE)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (spec->call_graph == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user |= plan->arch->unwind_registers;
		attr->sample_stack_user =
			(uint32_t)min_u64(align_up(spec->dump_size, 8), MAX_DUMP_SIZE);
		attr->exclude_callchain_user = 1;
	}
	if (spec->call_graph == CALL_GRAPH_FP) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user |= plan->arch->chain_registers;
		attr->sample_stack_user = CHAIN_DUMP_SIZE;
	}
	if (spec->call_graph == CALL_GRAPH_LBR) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	}
}

/*
 * Where a return probe has no stack pointer, the kernel unwinds itself from whatever is in its
 * place, and can crash. The format tells such a probe, whoever has defined it.
 */
static void guard_return_probe(const struct event_plan *plan, struct event_spec *spec)
{
	const struct fetch_plan *probe = spec->fetches;
	bool is_uprobe = probe && probe->place == AT_RETURN && !probe->in_kernel;

	if (!arch_native->return_probes_lack_state || arch_of_kernel() != arch_native ||
	    !spec->tracepoint[0] || is_uprobe)
		return;
	spec->caller_offset = (uint8_t)traced_field(&plan->events, spec, " __probe_ret_ip;").offset;
	if (!spec->caller_offset || spec->call_graph == CALL_GRAPH_NONE)
		return;
	spec->attr.exclude_callchain_kernel = 1;
	if (!spec->sibling)
		notify(plan->notifier,
		       "%s: this kernel cannot unwind itself at a return, so stacks are cut\n"
		       "probe the function's entry for whole ones",
		       spec->name);
}

/* Those that others have defined are told by the groups that tracefs and perf give them. */
static bool is_kprobe(const struct event_spec *spec)
{
	const struct fetch_plan *probe = spec->fetches;

	return (probe && probe->in_kernel && probe->place != AT_SAMPLE) ||
	       text_after(spec->tracepoint, "kprobes/") || text_after(spec->tracepoint, "probe/");
}

/* A timer or a counter that dumps stacks brings such a kernel down within seconds. */
static int guard_kprobes(const struct event_list *list, struct error *err)
{
	const struct event_spec *probe = NULL, *interrupting = NULL;

	for (const struct event_spec *spec = list->events; spec < list->events + list->count;
	     spec++) {
		if (is_kprobe(spec))
			probe = spec;
		else if ((spec->roles & ROLE_SAMPLED) && !spec->every_hit)
			interrupting = spec;
	}
	if (!probe || !interrupting)
		return 0;
	return fail(err,
		    "%s and %s together can make this kernel panic\n"
		    "record one after the other",
		    probe->name, interrupting->name);
}

/* Only a precise sample has a data address or a latency. */
static void set_precision(const struct event_plan *plan, struct event_spec *spec)
{
	const struct record_options *options = plan->options;
	struct perf_event_attr *attr = &spec->attr;

	if (attr->type == PERF_TYPE_HARDWARE && !options->events.items[0].text &&
	    (options->data_addresses || options->weights)) {
		attr->precise_ip = 3;
		spec->settings |= SET_MOST_PRECISE;
	}
	if (attr->precise_ip && !event_can_be_precise(spec)) {
		notify(plan->notifier, "%s: this PMU gives precise level %u, not %u", spec->name,
		       0U, (unsigned)attr->precise_ip);
		attr->precise_ip = 0;
	}
}

static void set_extras(const struct event_plan *plan, uint64_t user_registers,
		       uint64_t interrupt_registers, struct perf_event_attr *attr)
{
	const struct record_options *options = plan->options;

	attr->sample_regs_user |= user_registers;
	attr->sample_regs_intr |= interrupt_registers;
	attr->sample_type |=
		(attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0) |
		(attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0) |
		(options->data_addresses ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0) |
		(options->weights ? PERF_SAMPLE_WEIGHT : 0);
	if (options->branches && attr->type != PERF_TYPE_TRACEPOINT) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
	}
}

/* With :S only a group's leader is sampled, and each sample has the counts of all. */
static void set_group_read(const struct event_list *list, uint32_t index, struct event_spec *spec)
{
	if (!(list->events[spec->leader].settings & SET_GROUP_READ))
		return;
	spec->attr.sample_type |= PERF_SAMPLE_READ;
	spec->attr.read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
	if (spec->leader != index) {
		spec->attr.freq = 0;
		spec->attr.sample_period = 0;
	}
}

static void set_basics(const struct event_plan *plan, uint32_t index, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	enum target_kind kind =
		spec->uncore || spec->everywhere ? TARGET_SYSTEM : plan->target.kind;
	bool tracks = index == plan->tracking;

	attr->sample_type |= RING_SAMPLE_TYPE;
	if (attr->type == PERF_TYPE_BREAKPOINT)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	attr->read_format |= PERF_FORMAT_LOST;
	attr->sample_id_all = 1;
	attr->disabled = spec->leader == index;
	attr->enable_on_exec =
		attr->disabled && kind == TARGET_COMMAND && (tracks || !plan->options->edges[0]);
	/* A new thread that is not sampled may still map code for those that are. */
	attr->inherit = kind != TARGET_SYSTEM && !(spec->settings & SET_NO_INHERIT) &&
			(tracks || (kind != TARGET_THREADS && !plan->target.no_inherit));
	attr->use_clockid = plan->clock.id != KERNEL_CLOCK;
	attr->clockid = attr->use_clockid ? plan->clock.id : 0;
}

/* An event that takes no samples, and is there for the kernel's other records. */
static struct event_spec *add_dummy(struct event_plan *plan, struct error *err)
{
	struct event_spec *spec =
		event_list_add(&plan->events, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, err);

	if (!spec)
		return NULL;
	text_copy(spec->name, sizeof(spec->name), "dummy:u");
	spec->roles = ROLE_TRACKING;
	spec->settings = SET_PRIVILEGE;
	spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
	return spec;
}

/*
 * Switches can come as fast as samples. With an event of their own they go to the sample rings,
 * and cannot crowd out a mapping. --off-cpu and a hardware trace bring them along already.
 */
static int add_switches(struct event_plan *plan, struct error *err)
{
	for (size_t i = 0; i < plan->events.count; i++) {
		if (plan->events.events[i].roles & (ROLE_OFF_CPU | ROLE_AUX))
			return 0;
	}

	struct event_spec *spec = add_dummy(plan, err);

	if (!spec)
		return -1;
	spec->attr.context_switch = 1;
	return 0;
}

static int add_tracking(struct event_plan *plan, struct error *err)
{
	struct event_spec *spec = add_dummy(plan, err);

	if (!spec)
		return -1;
	plan->tracking = spec->index;
	spec->everywhere = plan->tracks_everywhere;
	spec->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED; /* tells that a CPU went away */
	spec->attr.mmap = spec->attr.mmap2 = spec->attr.build_id = 1;
	spec->attr.comm = spec->attr.comm_exec = spec->attr.task = 1;
	return 0;
}

/* A pause would part a call from its return, or a group's counts from their last reading. */
static bool survives_pauses(const struct event_spec *spec)
{
	return (spec->roles & (ROLE_TRACKING | ROLE_FETCH)) ||
	       (spec->roles == ROLE_SAMPLED && !spec->every_hit &&
		!(spec->attr.sample_type & PERF_SAMPLE_READ));
}

static int apply_options(struct event_plan *plan, uint64_t *user_registers, struct error *err)
{
	const struct record_options *options = plan->options;
	uint64_t interrupt_registers;

	if (options->frequency && options->period)
		return fail_usage(err,
				  "-F and -c exclude each other\ngive a frequency or a period");
	if (configure_register_mask(plan->arch, options->user_registers, user_registers, err) < 0 ||
	    configure_register_mask(plan->arch, options->interrupt_registers, &interrupt_registers,
				    err) < 0)
		return -1;
	for (uint32_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		set_basics(plan, i, spec);
		set_rate(plan, spec);
		set_call_graph(plan, spec);
		guard_return_probe(plan, spec);
		set_precision(plan, spec);
		if (spec->roles & ROLE_SAMPLED)
			set_extras(plan, *user_registers, interrupt_registers, &spec->attr);
		set_group_read(&plan->events, i, spec);
		if ((spec->attr.sample_type & PERF_SAMPLE_READ) &&
		    i - spec->leader >= MAX_GROUP_READ)
			return fail_usage(err, "a group with :S has more than %d events\nsplit it",
					  MAX_GROUP_READ);
		if (options->edge_count > 2 && !survives_pauses(spec))
			return fail_usage(
				err, "-D: %s cannot pause\ngive one span, and read with --time",
				spec->name);
	}
	return 0;
}

static int choose_clock(struct event_plan *plan, struct error *err)
{
	static const struct {
		char name[14];
		int16_t clock;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "1", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "4", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "0", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "7", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
		{ "perf", KERNEL_CLOCK },
	};
	const char *name = plan->options->clock ? plan->options->clock : clocks[0].name;

	name += strncasecmp(name, "CLOCK_", 6) ? 0 : 6;
	for (size_t i = 0; i < COUNT_OF(clocks); i++) {
		if (strcasecmp(name, clocks[i].name) != 0)
			continue;
		plan->clock.id = clocks[i].clock;
		if (plan->clock.id == KERNEL_CLOCK && plan->ptrace)
			return sampling_refuse(plan, "-k perf", err);
		if (plan->clock.id != KERNEL_CLOCK)
			plan->clock.offset = -namespace_clock_shift(plan->clock.id);
		return 0;
	}
	return fail_usage(err,
			  "-k: unknown clock '%s'\n"
			  "choose monotonic, monotonic_raw, realtime, boottime, tai or perf",
			  name);
}

/*
 * A thread that is made while the kernel enables an inherited event can get it disabled, and pass
 * it on so. Such events therefore run from the first, and are held back only by having no ring.
 * The event of fetched values starts with them. A hardware trace cannot wait for its ring, which it
 * needs to map its area.
 */
static void hold_back_events(struct event_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct event_spec *spec = &list->events[i];
		const struct event_spec *leader = &list->events[spec->leader];

		spec->held_back = (leader->attr.inherit || spec->roles == ROLE_FETCH) &&
				  !(leader->roles & ROLE_AUX) && !leader->attr.enable_on_exec;
		if (spec->held_back)
			spec->attr.disabled = 0;
	}
}

/* Unless the user gives a bound, it is only for events whose rate the user has not chosen. */
static bool is_under_cpu_bound(const struct record_options *options, const struct event_spec *spec)
{
	if (options->max_cpu)
		return options->max_cpu < MILLION;
	return spec->attr.freq && !options->frequency && !(spec->settings & SET_PERIOD);
}

static void choose_thinning(struct drain *drain, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;

	/*
	 * A system call or a wait is made of several samples, which are no use apart. An event that
	 * wakes the recorder at each hit is a trigger.
	 */
	if (spec->roles != ROLE_SAMPLED || attr->wakeup_events || !attr->sample_period)
		return;
	spec->adds_period = !(attr->sample_type & PERF_SAMPLE_PERIOD);
	if (spec->adds_period)
		spec->true_period = attr->sample_period;
	attr->sample_type |= PERF_SAMPLE_PERIOD;
	spec->thinning = spec->every_hit ? THIN_IF_ASKED : THIN_IF_ASKED | THIN_FOR_BACKLOG;
	if (spec->every_hit || !is_under_cpu_bound(drain->plan->options, spec))
		return;
	/* A new period does not reach the copies of an event that threads have inherited. */
	spec->thinning |= drain->plan->ptrace || (attr->freq && !attr->inherit &&
						  (spec->rate || event_spec_is_clock(spec)))
				  ? THIN_IN_KERNEL
				  : THIN_FOR_CPU;
	drain->cpu_bound.causes |= spec->thinning;
	drain->cpu_bound.frequency = (uint32_t)plan_frequency(drain->plan);
}

static int activate_feature(struct active_features *features, struct feature_use use,
			    struct error *err)
{
	if (use.feature->unpack) {
		use.gate = use.feature;
		use.feature = use.gate->unpack(err);
		if (!use.feature)
			return -1;
	}
	features->items[features->count++] = use;
	return 0;
}

static int choose_features(struct active_features *features, const struct recorder_setup *setup,
			   const struct event_plan *plan, struct error *err)
{
	for (enum feature_stage stage = STAGE_SELECT; stage <= STAGE_STORE; stage++) {
		for (const struct feature_use *use = setup->features;
		     use < setup->features + setup->feature_count; use++) {
			if (use->feature->stage == stage &&
			    (!use->feature->wanted || use->feature->wanted(use->settings, plan)) &&
			    activate_feature(features, *use, err) < 0)
				return -1;
		}
		features->stages[stage + 1] = features->count;
	}
	return 0;
}

int configure_events(struct drain *drain, const struct recorder_setup *setup, struct error *err)
{
	struct event_plan *plan = drain->plan;

	if (choose_clock(plan, err) < 0 ||
	    parse_arguments(plan, &setup->options->events, err) < 0 ||
	    choose_features(&drain->features, setup, plan, err) < 0)
		return -1;
	FOR_EACH_FEATURE(use, &drain->features, add_events) {
		if (use->feature->add_events(use->settings, plan, err) < 0)
			return -1;
	}
	if ((plan->options->switches && add_switches(plan, err) < 0) ||
	    add_tracking(plan, err) < 0 || apply_options(plan, &plan->named_registers, err) < 0)
		return -1;
	FOR_EACH_FEATURE(use, &drain->features, adjust_events) {
		if (use->feature->adjust_events(use->settings, plan, err) < 0)
			return -1;
	}
	if (arch_native->kprobes_may_panic && guard_kprobes(&plan->events, err) < 0)
		return -1;
	for (size_t i = 0; i < plan->events.count; i++)
		choose_thinning(drain, &plan->events.events[i]);
	if (target_is_attached(&plan->target) || plan->options->edges[0])
		hold_back_events(&plan->events);
	return 0;
}
