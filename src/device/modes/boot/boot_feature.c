#include "device/modes/boot/boot_feature.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "device/modes/boot/seclusion.h"
#include "device/modes/boot/watchdog.h"
#include "device/recorder/synthesis.h"

#define DEFAULT_HELD (2 * MIB)
#define RECORDER_NEEDS (2 * MIB)
#define KERNEL_COMM_LENGTH 15

static struct boot *boot_of(const struct recorder *recorder)
{
	return recorder->options->owner;
}

/* A kernel that lacks one of them still gives the rest. */
static int add_events(struct recorder *recorder, struct error *err)
{
	static const char *const names[] = { "sched:sched_switch/call-graph=dwarf,stack-size=2048/",
					     "sched:sched_process_exec", "block:block_rq_issue",
					     "block:block_rq_complete" };
	struct event_list *list = &recorder->events;
	size_t first = list->count;
	struct boot *boot = boot_of(recorder);

	if (recorder->clock != CLOCK_MONOTONIC)
		return fail_usage(err, "a boot is timed by the monotonic clock\nleave out -k");
	boot->pid = (uint32_t)getpid();
	boot->default_events = !recorder->options->events.items[0].text;
	for (size_t i = 0; boot->default_events && i < COUNT_OF(names); i++) {
		if (event_list_parse(list, names[i], recorder->notifier, err) < 0)
			notify(recorder->notifier, "%s", err->text);
	}
	for (struct event_spec *spec = list->events + first; spec < list->events + list->count;
	     spec++) {
		spec->name[strcspn(spec->name, "/")] = '\0';
		spec->roles |= ROLE_TIMELINE;
	}
	return 0;
}

/* The state is the memory that holds the recording. */
static size_t state_extra(const struct recorder *recorder)
{
	uint64_t memory = recorder->options->memory;

	if (!memory)
		return DEFAULT_HELD;
	return max_u64((memory - min_u64(memory, RECORDER_NEEDS)) / 2, LATE_OUTPUT_LEAST_MEMORY);
}

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct boot *boot = boot_of(recorder);

	(void)err;
	late_output_start(&boot->output, state, state_extra(recorder));
	markers_open(&boot->markers, recorder, boot->has_trace);
	boot->markers.trace_limit = state_extra(recorder) / 4;
	return 0;
}

static void describe(struct recorder *recorder, void *state)
{
	struct boot *boot = boot_of(recorder);
	uint64_t now = clock_now();
	char text[24];

	(void)state;
	text_format(text, sizeof(text), "%" PRIu64, boot->began);
	synthesize_property(recorder, PROPERTY_BOOT, text);
	if (boot->handed_over)
		return;
	early_tasks_hand_over(&boot->early, recorder, now);
	boot->handed_over = now;
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct boot *boot = boot_of(recorder);
	struct record_origin origin = { 0 };
	struct comm_record comm;

	(void)state;
	record_origin_parse(&recorder->layouts[recorder->tracking], record, &origin);
	/* A rename counts too: that is all that some of busybox's commands do. */
	if (boot->until && record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm) &&
	    origin.time && strncmp(comm.name, boot->until, KERNEL_COMM_LENGTH) == 0)
		recorder->end_reason = END_PROGRAM_STARTED;
	return !origin.time || origin.time >= boot->handed_over;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	const struct boot *boot = boot_of(recorder);

	(void)state;
	/* The switches tell how long an idle CPU or the recorder ran, and nobody asks where. */
	if (boot->default_events && (!sample->pid || sample->pid == boot->pid)) {
		if (event < recorder->options->events.items[0].event_count)
			return false;
		sample->callchain_count = sample->stack.size = 0;
	}
	if (!boot->output.crowded)
		return true;
	feed_count_loss(&recorder->feed, LOSS_MEMORY_FULL, 1);
	return false;
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct boot *boot = boot_of(recorder);

	(void)state, (void)requests;
	if (now < boot->next_promise)
		return;
	boot->next_promise = now + WATCHDOG_RECORDING * SECOND / 8;
	watchdog_promise(boot->watchdog, WATCHDOG_RECORDING);
}

static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct boot *boot = boot_of(recorder);

	(void)state;
	if (!boot->output.crowded)
		markers_import(&boot->markers, &recorder->writer, turn);
	if (turn->last)
		markers_import_file(&boot->markers, SECLUSION_NOTICES, turn);
}

const struct feature boot_feature = {
	.add_events = add_events,
	.state_extra = state_extra,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.supplement = supplement,
};
