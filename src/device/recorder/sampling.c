/* Chooses the sampler, and is the core's way to whichever it is. */
#include <errno.h>
#include <unistd.h>

#include "device/recorder/private.h"

/* All that a stopped thread and /proc can tell. */
#define PTRACE_SAMPLE_TYPE                                                                         \
	(RING_SAMPLE_TYPE | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |   \
	 PERF_SAMPLE_STACK_USER)

/* Opens a clock on this thread, with or without a dump. Returns 0, or the errno. */
static int try_perf_events(const struct event_plan *plan, bool dump)
{
	struct event_spec spec = { .attr = { .type = PERF_TYPE_SOFTWARE,
					     .sample_period = SECOND,
					     .disabled = 1,
					     .exclude_kernel = 1 } };
	struct error err;

	if (dump) {
		spec.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		spec.attr.sample_regs_user = plan->arch->unwind_registers;
		spec.attr.sample_stack_user = CHAIN_DUMP_SIZE;
	}

	int fd = event_open(&(struct event_opener){ 0 }, &spec,
			    &(struct event_place){ 0, -1, -1, false }, &err);

	close(fd);
	return fd < 0 ? err.number : 0;
}

/* Returns why perf events will not do, or NULL. Other failures get their message later. */
static const char *find_lack(const struct event_plan *plan)
{
	const struct record_options *options = plan->options;
	int number = try_perf_events(plan, true);

	if (number == ENOSYS)
		return "the kernel has no perf events (CONFIG_PERF_EVENTS), or hides them";
	if (number == EACCES && event_setting(&plan->opener, "paranoid") > 2)
		return "kernel.perf_event_paranoid forbids perf events to this user";
	if (number == EACCES || number == EPERM)
		return "a seccomp filter or a security module forbids perf events";
	/* Whoever names an event, or wants no stacks, is better off with perf events as they are.
	 */
	if (event_is_unsupported(number) && !options->events.count &&
	    options->call_graph.kind != CALL_GRAPH_NONE && !try_perf_events(plan, false))
		return "this kernel's perf events give no registers or stacks";
	return NULL;
}

void sampling_choose(struct event_plan *plan)
{
	enum sampler_choice choice = plan->options->sampler;

	if (choice == SAMPLER_AUTO)
		plan->perf_lack = find_lack(plan);
	plan->ptrace = plan->perf_lack || choice == SAMPLER_PTRACE;
}

int sampling_refuse(const struct event_plan *plan, const char *what, struct error *err)
{
	if (!plan->perf_lack)
		return fail_usage(err, "%s needs perf events\nleave out --sampler ptrace", what);
	return fail(err,
		    "%s needs perf events, but %s\n"
		    "without CONFIG_PERF_EVENTS and the right to use it, only cpu-clock is sampled",
		    what, plan->perf_lack);
}

static int check_events(const struct event_plan *plan, struct error *err)
{
	const struct event_spec *first = plan->events.events;

	if (plan->options->switches)
		return sampling_refuse(plan, "--switch-events", err);
	if (plan->target.cgroup_fd >= 0)
		return sampling_refuse(plan, "-G", err);
	for (const struct event_spec *spec = first; spec < first + plan->tracking; spec++) {
		if (spec->from_tracer)
			continue;
		if (spec != first || !event_spec_is_clock(spec) || spec->attr.exclude_user)
			return sampling_refuse(plan, spec->name, err);
		if (spec->attr.sample_type & ~(uint64_t)PTRACE_SAMPLE_TYPE)
			return sampling_refuse(plan, "each of -b, -d, -W, -I, :S and lbr", err);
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
		       "%s; sampling with ptrace instead, without kernel stacks, hardware events "
		       "or "
		       "tracing",
		       plan->perf_lack);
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
