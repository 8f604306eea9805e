#include "device/modes/keep/triggers.h"

#include <signal.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "device/kernel/tracepoints/traced.h"
#include "device/modes/keep/keeper.h"
#include "device/modes/keep/tracer_work.h"

#define OOM_EVENT "oom:mark_victim"
#define CRASH_FILTER "sa_handler==0&&" CRASH_SIGNALS_FILTER

static void spell_out(struct event_argument *trigger)
{
	if (text_equal(trigger->text, "oom")) {
		trigger->text = OOM_EVENT;
	} else if (text_equal(trigger->text, "crash")) {
		trigger->text = CRASH_EVENT;
		trigger->filter = CRASH_FILTER;
	}
}

static bool join_to_event(struct event_arguments *arguments, const struct event_argument *trigger)
{
	for (size_t i = 0; i < arguments->count && !trigger->filter; i++) {
		struct event_argument *event = &arguments->items[i];

		if (event->use == USE_SAMPLED && !event->filter &&
		    text_equal(event->text, trigger->text)) {
			event->use = USE_BOTH;
			return true;
		}
	}
	return false;
}

void triggers_prepare(struct event_arguments *arguments)
{
	for (size_t i = arguments->count; i--;) {
		struct event_argument *argument = &arguments->items[i];

		if (argument->use != USE_WATCHED)
			continue;
		spell_out(argument);
		if (join_to_event(arguments, argument))
			memmove(argument, argument + 1,
				(--arguments->count - i) * sizeof(*argument));
	}
}

static bool is_crash_filter(const char *filter)
{
	return filter && text_equal(filter, CRASH_FILTER);
}

static bool may_trace_crashes(struct event_list *events)
{
	struct error ignored;
	bool may = traced_add(events, CRASH_EVENT, NULL, ROLE_SAMPLED, &ignored);

	events->count = 0;
	return may;
}

void triggers_choose_sampler(struct event_arguments *arguments, struct event_plan *plan)
{
	for (size_t i = arguments->count; i--;) {
		struct event_argument *argument = &arguments->items[i];

		if (!is_crash_filter(argument->filter))
			continue;
		if (!plan->ptrace && plan->options->sampler == SAMPLER_AUTO &&
		    plan->target.kind != TARGET_SYSTEM && !may_trace_crashes(&plan->events)) {
			plan->perf_lack = plan->events.perf_lack =
				"the tracepoint for --trigger crash is out of reach\n"
				"run as root, or leave that out";
			plan->ptrace = true;
		}
		if (!plan->ptrace)
			continue;
		plan->tracer.see_stop = tracer_work_see_stop;
		memmove(argument, argument + 1, (--arguments->count - i) * sizeof(*argument));
	}
}

/* As the kernel's tracepoint, with the fields of struct crash_fields. */
void triggers_describe(struct drain *drain)
{
	static const char format[] = "name: signal_deliver\nID: 1\nformat:\n"
				     "\tfield:int common_type;\toffset:0;\tsize:4;\tsigned:1;\n\n"
				     "\tfield:int sig;\toffset:4;\tsize:4;\tsigned:1;\n"
				     "\tfield:int code;\toffset:8;\tsize:4;\tsigned:1;\n\n"
				     "print fmt: \"sig=%d code=%d\", REC->sig, REC->code\n";
	static const struct blob_record blob = {
		.kind = BLOB_TRACE_FORMAT,
		.key = CRASH_TYPE,
		.total_size = sizeof(format) - 1,
		.data = { (const uint8_t *)format, sizeof(format) - 1 },
		.name = "signal",
	};

	if (drain_plan(drain)->tracer.see_stop)
		drain_put(drain, blob_record_build(drain_buffer(drain), &blob));
}

static bool is_crash(const struct event_plan *plan, uint32_t event)
{
	return is_crash_filter(plan->events.events[event].filter);
}

bool triggers_include(const struct event_plan *plan, uint32_t event)
{
	const struct event_arguments *arguments = &plan->options->events;

	if (is_crash(plan, event))
		return true;
	for (size_t i = 0; i < arguments->count; i++) {
		if (event - arguments->items[i].first_event < arguments->items[i].event_count)
			return arguments->items[i].use != USE_SAMPLED;
	}
	return false;
}

void triggers_fire(struct drain *drain, uint32_t event, const struct sample *sample)
{
	const struct event_plan *plan = drain_plan(drain);
	const char *name = plan->events.events[event].name;

	if (!is_crash(plan, event))
		drain_trigger(drain, &(struct trigger_record){ .time = sample->time,
							       .pid = sample->pid,
							       .tid = sample->tid,
							       .event = text_equal(name, OOM_EVENT)
										? TRIGGER_OOM
										: name });
}

void triggers_complete(struct trigger_record *trigger, uint64_t now)
{
	if (!trigger->time)
		trigger->time = now;
	if (!trigger->kind)
		trigger->kind = (uint32_t)hash_bytes(trigger->event, strlen(trigger->event));
	trigger->realtime = clock_read(CLOCK_REALTIME) - (now - trigger->time);
}

/* These happen in whichever task is running, and not in the one that they concern. */
static bool is_of_the_machine(const struct event_spec *spec)
{
	return text_after(spec->name, "oom:") || text_after(spec->name, "mce:") ||
	       text_after(spec->name, "ras:");
}

/* One for the thread that crashed, and one for the others of its process. */
static int add_tracer_events(struct event_plan *plan, struct error *err)
{
	struct event_spec *crash, *others;

	/* It would stop every process at each of its signals, and lock out all debuggers. */
	if (plan->target.kind == TARGET_SYSTEM && !plan->tracer.chooses)
		return perf_lack_refuse(plan->events.perf_lack, "--trigger crash for all programs",
					"; or give a command, -p or --comm", err);
	if (!(crash = event_list_add(&plan->events, PERF_TYPE_TRACEPOINT, CRASH_TYPE, err)) ||
	    !(others = event_list_add(&plan->events, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, err)))
		return -1;
	strcpy(crash->name, CRASH_EVENT);
	strcpy(others->name, "thread-at-crash");
	crash->filter = CRASH_FILTER;
	crash->is_crash = true;
	crash->attr.sample_type = PERF_SAMPLE_RAW;
	for (struct event_spec *spec = crash; spec <= others; spec++) {
		spec->from_tracer = spec->every_hit = true;
		spec->settings = SET_PERIOD;
		spec->attr.sample_period = spec->attr.wakeup_events = 1;
	}
	((struct tracer_work *)plan->tracer.context)->crash_event = crash->index;
	return 0;
}

/* The tracer takes the same of each thread that it stops. */
static void take_after(struct event_spec *spec, const struct event_spec *clock)
{
	struct perf_event_attr *attr = &spec->attr;

	spec->call_graph = clock->call_graph;
	spec->settings |= clock->settings & SET_CALL_GRAPH;
	attr->sample_type = (attr->sample_type & PERF_SAMPLE_RAW) |
			    (clock->attr.sample_type & ~(uint64_t)PERF_SAMPLE_RAW);
	attr->sample_regs_user = clock->attr.sample_regs_user;
	attr->sample_stack_user = clock->attr.sample_stack_user;
	attr->exclude_callchain_user = clock->attr.exclude_callchain_user;
}

/* A crash comes once, so it gets the longest dump, unless the user has chosen or must save. */
static void add_crash_watch(struct keeper *keeper, struct event_plan *plan, struct event_spec *spec)
{
	enum call_graph asked = plan->options->call_graph.kind;

	spec->is_crash = true;
	if (!plan->options->memory && !plan->sample_ring && (!asked || asked == CALL_GRAPH_FP)) {
		spec->settings |= SET_CALL_GRAPH;
		spec->call_graph = CALL_GRAPH_DWARF;
		spec->dump_size = CRASH_DUMP_SIZE;
	}
	if (!keeper->crash_events.end)
		crash_events_add(&keeper->crash_events, plan, spec->index);
}

int triggers_add_events(void *settings, struct event_plan *plan, struct error *err)
{
	if (plan->tracer.see_stop)
		return add_tracer_events(plan, err);
	for (uint32_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		if (!triggers_include(plan, i))
			continue;
		if (!(spec->settings & SET_PERIOD))
			spec->attr.sample_period = 1;
		spec->settings |= SET_PERIOD;
		spec->attr.wakeup_events = 1;
		spec->everywhere = spec->tells_of_other = is_of_the_machine(spec);
		if (!spec->dump_size && !spec->everywhere)
			spec->dump_size = DEFAULT_DUMP_SIZE;
		if (is_crash(plan, i))
			add_crash_watch(settings, plan, spec);
	}
	return 0;
}

int triggers_adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	(void)err;
	crash_events_adjust(&((struct keeper *)settings)->crash_events, plan);
	for (uint32_t i = 0; i < plan->events.count; i++) {
		struct event_spec *spec = &plan->events.events[i];

		/* The machine may not last until the next tick. */
		if (is_of_the_machine(spec))
			spec->attr.wakeup_events = 1;
		if (spec->from_tracer && spec->roles == ROLE_SAMPLED)
			take_after(spec, plan->events.events);
	}
	return 0;
}
