#include "device/features/sched/sched.h"

#include "base/units.h"
#include "device/features/sched/watch.h"
#include "device/kernel/namespaces.h"
#include "device/kernel/priority.h"
#include "device/kernel/tracepoints/traced.h"

/* The kernel's buffer is read more often for a while, once a pass has taken much from it. */
#define READ_PERIOD (50 * MILLISECOND)
#define BUSY_READ_PERIOD (10 * MILLISECOND)
#define BUSY_TIME SECOND
#define BUSY_BYTES (48 * KIB)

/*
 * Two events give stacks. A clock shows what has the CPU while a thread waits for it, and one
 * switch in so many shows where threads sleep. Primes keep no step with a program's loop.
 */
#define WITNESS_FREQUENCY 499
#define SWITCH_PERIOD 127

/* A late timer is seen only when it fires, which may be just after the clock's own. */
#define LOOK_AHEAD (200 * MICROSECOND)

static bool wanted(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return ((const struct sched_settings *)settings)->asked;
}

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	if (!wanted(settings, plan))
		return 0;
	if (plan->ptrace)
		return perf_lack_refuse(plan->events.perf_lack, "--sched", NEEDS_TRACEPOINTS, err);
	if (plan->target.cgroup_fd >= 0)
		return fail_usage(err,
				  "--sched cannot follow a cgroup\ngive its processes with -p");
	if (namespace_has_own_pids(NULL))
		return fail(err,
			    "--sched needs to see all threads, and this PID namespace hides some\n"
			    "run perflet outside it");
	plan->needs_no_samples = plan->tracks_everywhere = true;
	priority_stay_low();
	return 0;
}

static int add_stack_events(struct event_plan *plan, struct error *err)
{
	for (int is_clock = 0; is_clock <= 1; is_clock++) {
		struct event_spec *spec =
			traced_add(&plan->events, is_clock ? "cpu-clock:I" : "context-switches",
				   NULL, ROLE_SCHED, err);

		if (!spec)
			return -1;
		spec->everywhere = spec->tells_of_other = spec->every_hit = true;
		spec->call_graph = CALL_GRAPH_DWARF;
		spec->settings |= SET_PERIOD;
		spec->attr.sample_period =
			is_clock ? SECOND / max_u64(plan->options->frequency, WITNESS_FREQUENCY)
				 : SWITCH_PERIOD;
	}
	return 0;
}

static int add_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings;
	if (instance_plan(plan, err) < 0) {
		error_prefix(err, "--sched");
		return -1;
	}
	return plan->options->call_graph.kind == CALL_GRAPH_NONE ? 0 : add_stack_events(plan, err);
}

/* Each field takes time to code. */
static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)settings, (void)err;
	for (size_t i = 0; i < plan->events.count; i++) {
		if (plan->events.events[i].unopened)
			plan->events.events[i].attr.sample_type &=
				~(uint64_t)(PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD);
	}
	return 0;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return (struct feature_memory){ .state = cpu_set_end(&plan->target.present_cpus) *
						 sizeof(struct watched_cpu) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct watch *watch = use->state;

	(void)drain;
	plan->echoes = &watch->echoes;
	watch->trigger = ((const struct sched_settings *)use->settings)->trigger;
	watch->cpu_count = cpu_set_end(&plan->target.present_cpus);
	return instance_open(&watch->instance, plan, err);
}

static void describe(void *state, struct drain *drain)
{
	struct watch *watch = state;

	(void)drain;
	memset(watch->named_irqs, 0, sizeof(watch->named_irqs));
	for (size_t i = 0; i < COUNT_OF(watch->threads.slots); i++)
		watch->threads.slots[i].is_named = watch->threads.slots[i].is_described = false;
}

static void begin(void *state, struct drain *drain)
{
	struct watch *watch = state;

	watch->wall_offset = clock_read(CLOCK_REALTIME) - clock_now();
	instance_switch(&watch->instance, true);
	drain_wake_by(drain, clock_now() + READ_PERIOD);
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	threads_see_record(&((struct watch *)state)->threads, drain, record);
	return true;
}

/* Of a thread outside the target, only the stacks in which it held the target up are stored. */
static bool see_sample(void *state, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_spec *spec = &drain_plan(drain)->events.events[event];
	struct watch *watch = state;

	if (spec->roles != ROLE_SCHED || spec->unopened)
		return true;
	watch_catch_up(watch, drain, sample->time + LOOK_AHEAD);
	if (threads_get(&watch->threads, drain, sample->tid)->is_target)
		return true;
	if (!event_spec_is_clock(spec) || sample->pid == drain_own_pid(drain) ||
	    !watch_was_awaited(watch, sample->cpu, sample->time))
		return false;

	struct watched_thread *process = threads_get(&watch->threads, drain, sample->pid);
	bool is_known = process->is_described;

	process->is_described = true;
	if (!is_known)
		drain_describe_outsider(drain, (int)sample->pid);
	return true;
}

/* Waiting for the buffer with poll() would have the kernel look for a reader at each event. */
static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct watch *watch = state;
	uint64_t until = drain_now(drain);

	/* The records of new threads come first. */
	drain_take_records(drain);
	watch_catch_up(watch, drain, until);
	watch_review(watch, drain);
	if (watch->bytes_read > BUSY_BYTES)
		watch->busy_until = now + BUSY_TIME;
	watch->bytes_read = 0;
	drain_wake_by(drain, now + (now < watch->busy_until ? BUSY_READ_PERIOD : READ_PERIOD));
}

static void stop(void *state, struct drain *drain)
{
	struct watch *watch = state;

	instance_switch(&watch->instance, false);
	watch_catch_up(watch, drain, UINT64_MAX);
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	struct watch *watch = use->state;

	if (watch && watch->cpu_count)
		instance_close(&watch->instance, plan);
}

int sched_set_trigger(struct sched_settings *settings, const char *time, struct error *err)
{
	settings->asked = true;
	if (parse_duration(time, &settings->trigger, err) < 0)
		return -1;
	return settings->trigger
		       ? 0
		       : fail_usage(err, "every delay is that long\ngive one as in delay:2ms");
}

const struct option_spec sched_options[] = {
	{ "sched", 0, NULL, option_flag, offsetof(struct sched_settings, asked),
	  "trace the time that threads are ready to run and do not, and why" },
	{ 0 },
};

PACKED_FEATURE(sched, .prepare = prepare, .wanted = wanted) = {
	.add_events = add_events,
	.adjust_events = adjust_events,
	.memory.state = sizeof(struct watch),
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.begin = begin,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.stop = stop,
	.release = release,
};
