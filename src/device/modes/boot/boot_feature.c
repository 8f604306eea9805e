#include "device/modes/boot/boot_feature.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "device/modes/boot/markers.h"
#include "device/modes/boot/newcomers.h"
#include "device/modes/boot/seclusion.h"
#include "device/modes/boot/watchdog.h"

#define BOOT_FREQUENCY 199
#define DEFAULT_HELD (2 * MIB)
#define RECORDER_NEEDS (2 * MIB)
#define KERNEL_COMM_LENGTH 15
#define USUAL_EVENTS 4

struct boot_state {
	struct boot *boot;
	uint64_t next_promise;
	uint64_t handed_over; /* task records from before this time came from boot->early */
};

struct boot_writer_state {
	const struct late_output *output;
	struct markers markers;
	uint64_t held[]; /* holds the recording until its output is there */
};

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	struct boot *boot = settings;

	(void)err;
	plan->default_frequency = BOOT_FREQUENCY;
	boot->adds_sleeps = plan->ptrace && !plan->options->events.count && !*boot->off_cpu;
	*boot->off_cpu |= boot->adds_sleeps;
	return 0;
}

/*
 * A kernel that lacks one of these events still gives the rest. Those past the usual ones time the
 * initcalls of modules, and many kernels have no modules or are too old for them.
 */
static int add_events(void *settings, struct event_plan *plan, struct error *err)
{
	static const char *const names[] = { "sched:sched_switch/call-graph=dwarf,stack-size=2048/",
					     "sched:sched_process_exec",
					     "block:block_rq_issue",
					     "block:block_rq_complete",
					     "module:module_load",
					     "initcall:initcall_start",
					     "initcall:initcall_finish" };
	struct event_list *list = &plan->events;
	size_t first = list->count;
	struct boot *boot = settings;

	if (plan->clock.id != CLOCK_MONOTONIC)
		return fail_usage(err, "a boot is timed by the monotonic clock\nleave out -k");
	boot->default_events = !plan->options->events.items[0].text && !plan->ptrace;
	for (size_t i = 0; boot->default_events && i < COUNT_OF(names); i++) {
		if (event_list_parse(list, names[i], plan->notifier, err) < 0 && i < USUAL_EVENTS)
			notify(plan->notifier, "%s", err->text);
	}
	for (struct event_spec *spec = list->events + first; spec < list->events + list->count;
	     spec++) {
		spec->name[strcspn(spec->name, "/")] = '\0';
		spec->roles |= ROLE_TIMELINE;
	}
	return 0;
}

static int adjust_events(void *settings, struct event_plan *plan, struct error *err)
{
	const struct boot *boot = settings;

	(void)err;
	plan->tracer.before_wait = newcomers_look;
	plan->tracer.only_looks = false;
	/* Slowed down for the CPU's sake, the tracer would miss processes and not only samples. */
	if (plan->ptrace && !boot->output.keeper)
		plan->events.events->settings |= SET_PERIOD;
	if (boot->adds_sleeps && plan->tracer.sleep_event)
		plan->events.events[plan->tracer.sleep_event].roles |= ROLE_TIMELINE;
	return 0;
}

static size_t held_size(const struct event_plan *plan)
{
	uint64_t memory = plan->options->memory;

	if (!memory)
		return DEFAULT_HELD;
	return max_u64((memory - min_u64(memory, RECORDER_NEEDS)) / 2, LATE_OUTPUT_LEAST_MEMORY);
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)settings;
	return (struct feature_memory){ .writer_state = held_size(plan) };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct boot_writer_state *writer_state = use->writer_state;
	struct boot_state *state = use->state;
	struct boot *boot = use->settings;

	(void)drain, (void)err;
	state->boot = boot;
	writer_state->output = &boot->output;
	late_output_start(&boot->output, writer_state->held, held_size(plan));
	markers_open(&writer_state->markers, plan, boot->has_trace);
	writer_state->markers.trace_limit = held_size(plan) / 4;
	return 0;
}

static void describe(void *context, struct drain *drain)
{
	struct boot_state *state = context;
	uint64_t now = drain_now(drain);
	char text[24];

	text_format(text, sizeof(text), "%" PRIu64, state->boot->began);
	drain_put_property(drain, PROPERTY_BOOT, text);
	if (!state->boot->early.count)
		return;
	early_tasks_hand_over(&state->boot->early, drain, now);
	state->handed_over = now;
}

static bool see_record(void *context, struct drain *drain, const struct perf_event_header *record)
{
	const struct boot_state *state = context;
	const char *until = state->boot->until;
	struct record_origin origin = { 0 };
	struct comm_record comm;

	drain_record_origin(drain, record, &origin);
	/* A rename counts too: that is all that some of busybox's commands do. */
	if (until && record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) &&
	    origin.time && strncmp(comm.name, until, KERNEL_COMM_LENGTH) == 0)
		drain_stop(drain, END_PROGRAM_STARTED);
	return !origin.time || origin.time >= state->handed_over;
}

static bool see_sample(void *context, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct boot_state *state = context;

	/* The switches tell how long an idle CPU or the recorder ran, and nobody asks where. */
	if (state->boot->default_events && (!sample->pid || sample->pid == drain_own_pid(drain))) {
		if (event < drain_plan(drain)->options->events.items[0].event_count)
			return false;
		sample->callchain_count = sample->stack.size = 0;
	}
	if (!state->boot->output.crowded)
		return true;
	drain_count_loss(drain, LOSS_MEMORY_FULL, 1);
	return false;
}

static void after_drain(void *context, struct drain *drain, uint64_t now)
{
	struct boot_state *state = context;

	(void)drain;
	if (now < state->next_promise)
		return;
	state->next_promise = now + WATCHDOG_RECORDING * SECOND / 8;
	watchdog_promise(state->boot->watchdog, WATCHDOG_RECORDING);
}

static void supplement(void *context, struct writer_turn *turn)
{
	struct boot_writer_state *state = context;

	if (!state->output->crowded)
		markers_import(&state->markers, turn);
	if (turn_facts(turn).last)
		markers_import_file(&state->markers, SECLUSION_NOTICES, turn);
}

const struct feature boot_feature = {
	.prepare = prepare,
	.add_events = add_events,
	.adjust_events = adjust_events,
	.memory = { sizeof(struct boot_state), sizeof(struct boot_writer_state) },
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.supplement = supplement,
};
