#include "device/features/hardware_trace/aux_events.h"

#include <unistd.h>

#include "base/text.h"
#include "device/features/hardware_trace/address_filter.h"
#include "device/kernel/attach.h"
#include "device/kernel/events/event_provider.h"

#define DEFAULT_AREA_SIZE MIB
#define DEFAULT_SLICE_SIZE (4 * KIB)
#define LARGEST_SLICE (60 * KIB)
#define QUIET_RING_SIZE (64 * KIB) /* enough where no event takes samples */

int aux_events_mark(void *settings, struct event_plan *plan, struct error *err)
{
	const struct hardware_trace_settings *asked = settings;
	const struct record_options *options = plan->options;
	bool found = false;

	for (size_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (!aux_unit_is_behind(spec))
			continue;
		if (found && !spec->sibling)
			return fail_usage(err, "%s is a second trace unit\nrecord one at a time",
					  spec->name);
		found = true;
		spec->roles = ROLE_AUX;
		/* A unit that samples has a period by default, which only -c changes. */
		if (spec->attr.sample_period && !(spec->settings & SET_PERIOD)) {
			spec->settings |= SET_PERIOD;
			if (options->period)
				spec->attr.sample_period = options->period;
		}
	}
	if (!found && (asked->snapshot || asked->aux_sample || asked->kcore || asked->per_thread ||
		       options->rings.aux))
		return fail_usage(
			err, "these options need a hardware trace\nadd -e intel_pt// or the like");
	return 0;
}

static int parse_optional_size(const char *text, uint64_t fallback, uint64_t *size,
			       struct error *err)
{
	*size = text ? fallback : 0;
	return text && *text ? option_size(size, text, err) : 0;
}

static uint64_t choose_area_size(const struct record_options *options, size_t area_count,
				 uint64_t snapshot_size)
{
	uint64_t size = options->memory ? options->memory / GROWING_RINGS_SHARE / area_count
					: DEFAULT_AREA_SIZE;

	if (snapshot_size)
		size = 2 * min_u64(snapshot_size, GIB) - 1;
	return max_u64(options->rings.aux ? options->rings.aux : floor_power_of_two(size),
		       2 * (uint64_t)getpagesize());
}

int aux_events_setup(const struct hardware_trace_settings *asked, struct event_plan *plan,
		     struct aux_setup *setup, struct error *err)
{
	const char *snapshot = asked->snapshot;

	*setup = (struct aux_setup){ .per_thread = asked->per_thread, .kcore = asked->kcore };
	/* perf's -Se asks for a snapshot at the end, which there always is. */
	if (parse_optional_size(snapshot ? snapshot + (*snapshot == 'e') : NULL, 0,
				&setup->snapshot_size, err) ||
	    parse_optional_size(asked->aux_sample, DEFAULT_SLICE_SIZE, &setup->slice_size, err))
		return -1;
	for (size_t i = plan->events.count; i-- > 0;) {
		struct event_spec *spec = &plan->events.events[i];

		setup->slice_size = max_u64(setup->slice_size, spec->attr.aux_sample_size);
		if (spec->roles & ROLE_AUX)
			setup->spec = spec;
	}
	setup->area_size = choose_area_size(plan->options, asked->area_count, setup->snapshot_size);
	if (snapshot && !setup->snapshot_size)
		setup->snapshot_size = setup->area_size;
	if (max_u64(setup->snapshot_size, setup->slice_size) > setup->area_size ||
	    setup->slice_size > LARGEST_SLICE)
		return fail_usage(err, "a snapshot or slice is too large\n"
				       "give a larger area with -m ,SIZE; a slice is at most 60K");
	return 0;
}

/* The kernel takes a slice from the leader of the sampled event's group. */
static int carry_slices(const struct hardware_trace_settings *asked, struct event_plan *plan,
			const struct aux_setup *setup, struct error *err)
{
	struct event_spec *end = plan->events.events + plan->events.count;
	bool carried = false;

	for (struct event_spec *spec = setup->spec + 1; spec < end && (spec->roles & ROLE_SAMPLED);
	     spec++) {
		struct perf_event_attr *attr = &spec->attr;

		spec->leader = setup->spec->index;
		attr->disabled = attr->enable_on_exec = 0;
		if (!attr->aux_sample_size && asked->aux_sample)
			attr->aux_sample_size = (uint32_t)setup->slice_size;
		if (attr->aux_sample_size)
			attr->sample_type |= PERF_SAMPLE_AUX;
		carried |= attr->aux_sample_size;
	}
	if (carried && !setup->per_thread)
		return 0;
	return fail_usage(
		err, "--aux-sample needs a sampled event after the unit's, and no --per-thread\n"
		     "as in -e '{intel_pt//,branch-misses}:u'");
}

static int adjust_unit(struct hardware_trace_settings *asked, struct event_plan *plan,
		       struct aux_setup *setup, struct error *err)
{
	struct event_spec *spec = setup->spec;
	const struct aux_unit *unit = aux_unit_find(spec->pmu);

	spec->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	spec->attr.watermark = !setup->per_thread; /* the sampler fills in its ring's */
	if (unit && !(spec->settings & SET_PRIVILEGE) && !setup->kcore) {
		spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
		event_name_add_modifiers(spec, "u");
	}
	/* With no CPUs the sampler does not open it. The feature does, once for each thread. */
	if (setup->per_thread) {
		spec->has_cpus = true;
		spec->cpus = (struct cpu_set){ 0 };
		spec->attr.inherit = 0;
	}
	if (spec->filter && address_filter_translate(spec, asked->address_filter, err))
		return -1;
	return unit && unit->adjust ? unit->adjust(plan, setup, err) : 0;
}

/*
 * Names the recorded CPUs that lack the unit, and fails if all do. A system-wide event cannot be
 * opened on an offline CPU, which therefore gets no area for when it comes.
 */
static int check_cpus(const struct event_plan *plan, const struct aux_setup *setup,
		      struct error *err)
{
	const struct event_spec *end = plan->events.events + plan->events.count;
	struct cpu_set lacking = plan->target.cpus, usable = plan->target.cpus;

	if (plan->target.kind == TARGET_SYSTEM)
		cpu_set_online(&usable);
	/* Each kind of core may have its own PMU. A thread's area serves the first. */
	for (const struct event_spec *spec = setup->spec; spec < end; spec++) {
		for (size_t i = 0; (spec->roles & ROLE_AUX) && i < COUNT_OF(lacking.words); i++)
			lacking.words[i] &= ~(usable.words[i] &
					      (spec->has_cpus ? spec->cpus.words[i] : UINT64_MAX));
		if (setup->per_thread)
			break;
	}
	if (!cpu_set_count(&lacking))
		return 0;
	error_set(err, 0, false, "there is no %s", setup->spec->pmu);
	aux_unit_append_cpus(err, &lacking);
	error_append(err, ", so nothing is traced there\n"
			  "choose others with taskset or -C, or bring it online");
	if (cpu_set_count(&lacking) == cpu_set_count(&plan->target.cpus))
		return -1;
	notify(plan->notifier, "%s", err->text);
	return 0;
}

static void use_kernel_clock(struct event_plan *plan)
{
	if (plan->options->clock)
		notify(plan->notifier, "-k is ignored: a trace needs the kernel's own clock");
	plan->clock = (struct event_clock){ KERNEL_CLOCK, 0 };
	for (size_t i = 0; i < plan->events.count; i++) {
		plan->events.events[i].attr.use_clockid = 0;
		plan->events.events[i].attr.clockid = 0;
	}
}

static int complete(struct hardware_trace_settings *asked, struct event_plan *plan,
		    struct aux_setup setup, struct error *err)
{
	uint32_t roles = 0;

	if (plan->scrubbed)
		return fail_usage(err,
				  "--scrub cannot clean a hardware trace\nleave out one of them");
	if (setup.per_thread && plan->target.kind == TARGET_SYSTEM)
		return fail_usage(err, "--per-thread needs threads\ngive a command, -p or -t");
	if (check_cpus(plan, &setup, err) ||
	    (setup.slice_size && carry_slices(asked, plan, &setup, err)))
		return -1;

	const struct aux_unit *unit = aux_unit_find(setup.spec->pmu);

	for (size_t i = 0; i < plan->events.count; i++) {
		setup.spec = &plan->events.events[i];
		roles |= setup.spec->roles;
		if ((setup.spec->roles & ROLE_AUX) && adjust_unit(asked, plan, &setup, err))
			return -1;
	}
	if (unit && unit->read_counter)
		use_kernel_clock(plan);
	if (roles == (ROLE_AUX | ROLE_TRACKING) && !plan->sample_ring)
		plan->sample_ring = QUIET_RING_SIZE;
	plan->events.events[plan->tracking].attr.context_switch |=
		!setup.per_thread || plan->options->switches;
	plan->other_rings += asked->area_count *
			     (setup.area_size + (setup.per_thread ? 2 * THREAD_RING_SIZE : 0));
	if (!plan->options->rings.aux)
		plan->growing_rings = asked->area_count * setup.area_size;
	return 0;
}

int aux_events_adjust(void *settings, struct event_plan *plan, struct error *err)
{
	struct hardware_trace_settings *asked = settings;
	struct aux_setup setup;

	asked->area_count =
		asked->per_thread
			? max_u64(attach_count_threads(&(struct attacher){ 0 }, &plan->target), 1)
			: cpu_set_count(&plan->target.cpus);
	if (aux_events_setup(asked, plan, &setup, err))
		return -1;
	return setup.spec ? complete(asked, plan, setup, err) : 0;
}
