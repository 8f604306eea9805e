/* Chooses the sampler, and is the core's way to whichever it is. */
#include "device/recorder/private.h"

/* All that a stopped thread and /proc can tell. */
#define PTRACE_SAMPLE_TYPE                                                                         \
	(RING_SAMPLE_TYPE | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |   \
	 PERF_SAMPLE_STACK_USER | PERF_SAMPLE_RAW)

void sampling_choose(struct event_plan *plan)
{
	const struct record_options *options = plan->options;
	bool needs_dumps = options->call_graph.kind == CALL_GRAPH_DEFAULT ||
			   options->call_graph.kind == CALL_GRAPH_DWARF;

	/* Perf events that give no dumps still serve whoever names an event, or needs none. */
	if (options->sampler == SAMPLER_AUTO)
		plan->perf_lack = perf_lack_find(!options->events.count && needs_dumps);
	plan->events.perf_lack =
		options->sampler == SAMPLER_PTRACE ? PERF_LACK_BY_CHOICE : plan->perf_lack;
	plan->ptrace = plan->events.perf_lack;
}

int sampling_refuse(const struct event_plan *plan, const char *what, struct error *err)
{
	return perf_lack_refuse(plan->events.perf_lack, what, "", err);
}

static const char *find_refused_flag(const struct event_plan *plan)
{
	const struct record_options *options = plan->options;

	return options->switches	     ? "--switch-events"
	       : plan->target.cgroup_fd >= 0 ? "-G (--cgroup)"
	       : plan->events.events->filter && event_spec_is_clock(plan->events.events)
		       ? "--filter"
	       : options->branches			    ? "-b (--branch-any)"
	       : options->data_addresses		    ? "-d (--data)"
	       : options->weights			    ? "-W (--weight)"
	       : options->interrupt_registers		    ? "-I (--intr-regs)"
	       : options->call_graph.kind == CALL_GRAPH_LBR ? "--call-graph lbr"
							    : NULL;
}

static int check_events(const struct event_plan *plan, struct error *err)
{
	const struct event_spec *first = plan->events.events;
	const char *flag = find_refused_flag(plan);

	if (flag)
		return sampling_refuse(plan, flag, err);
	for (const struct event_spec *spec = first; spec < first + plan->tracking; spec++) {
		if (spec->from_tracer)
			continue;
		if (spec != first || !event_spec_is_clock(spec) || spec->attr.exclude_user ||
		    (spec->attr.sample_type & ~(uint64_t)PTRACE_SAMPLE_TYPE))
			return sampling_refuse(plan, spec->name, err);
	}
	return 0;
}

int sampling_check(struct drain *drain, struct error *err)
{
	struct event_plan *plan = drain->plan;
	struct ptrace_setup *setup = &drain->ptrace.setup;

	if (!plan->ptrace)
		return 0;
	*setup = (struct ptrace_setup){ .target = &plan->target,
					.events = &plan->events,
					.arch = plan->arch,
					.clock = &plan->clock,
					.wishes = &plan->tracer,
					.notifier = plan->notifier,
					.client = &drain->client,
					.priority = (int)plan->options->realtime_priority };
	if (check_events(plan, err) < 0)
		return -1;
	if (ptrace_sampler_check(setup, err) < 0) {
		if (plan->perf_lack)
			error_append(err, "\nptrace was tried since %s", plan->perf_lack);
		return -1;
	}
	if (plan->perf_lack)
		notify(plan->notifier,
		       "%.*s; sampling with ptrace instead, without kernel stacks, "
		       "hardware events or tracing",
		       perf_lack_cause_length(plan->perf_lack), plan->perf_lack);
	if (plan->target.kind == TARGET_COMMAND)
		workload_adopt_orphans(drain->workload);
	return 0;
}

void sampling_enable(struct drain *drain, bool tracking)
{
	if (drain->sampler)
		perf_sampler_enable(drain->sampler, tracking);
	else
		ptrace_sampler_enable(&drain->ptrace, tracking);
}

void sampling_disable(struct drain *drain)
{
	if (drain->sampler)
		perf_sampler_disable(drain->sampler);
	else
		ptrace_sampler_disable(&drain->ptrace);
}

void sampling_slow_down(struct drain *drain, uint32_t stride)
{
	if (drain->sampler)
		perf_sampler_slow_down(drain->sampler, stride);
	else
		ptrace_sampler_slow_down(&drain->ptrace, stride);
}

bool sampling_drain(struct drain *drain)
{
	if (!drain->sampler)
		return ptrace_sampler_drain(&drain->ptrace);

	bool emptied = perf_sampler_drain(drain->sampler);

	encoder_hurry(drain->feed.encoder, perf_sampler_is_behind(drain->sampler));
	return emptied;
}

uint64_t sampling_cpu_time(struct drain *drain)
{
	return clock_read(CLOCK_PROCESS_CPUTIME_ID) + ptrace_sampler_cpu_time(&drain->ptrace);
}
