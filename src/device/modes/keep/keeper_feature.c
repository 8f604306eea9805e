/* A keeper's work on the drain thread: checkpoints, triggers, and catching up for a reader. */
#include <errno.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/kernel/namespaces.h"
#include "device/modes/keep/keeper.h"
#include "device/modes/keep/offspring.h"
#include "device/modes/keep/ration.h"
#include "device/modes/keep/tracer_work.h"
#include "device/modes/keep/triggers.h"

#define KEPT_FREQUENCY 99
#define IDLE_TICK (1100 * MILLISECOND)
#define RETRY_DELAY (10 * MILLISECOND)

/* Longer than a file's, since there are a tenth of the samples for the codec to learn from. */
#define SEGMENT_PERIOD (30 * SECOND)

/*
 * What is written again after each checkpoint, as parts of the ring: supplements as they are
 * written, and descriptions of tasks before they are compressed, which they are to a quarter or
 * less.
 */
#define SUPPLEMENT_SHARE 3
#define TASK_SHARE 4
#define LEAST_COMPRESSION 4

struct keeper_state {
	struct keeper *keeper; /* its options, its gauges, and what stop() leaves */

	uint64_t clock_shift; /* of this time namespace: a reader may be in another */

	size_t epoch_filled; /* at the last checkpoint, once it was described */

	uint64_t next_sync;
	uint64_t asked_at;
	bool reader_waits;
	bool is_storing_crash;
	struct offspring offspring;
	struct ration ration;
	uint64_t crash_watch[]; /* with crash_events */
};

static int prepare(void *settings, struct event_plan *plan, struct error *err)
{
	const struct keeper *keeper = settings;

	if (!plan->default_frequency)
		plan->default_frequency = KEPT_FREQUENCY;
	plan->tick = IDLE_TICK;
	plan->segment_period = SEGMENT_PERIOD;
	/* Checkpoints come between passes, so one pass must not fill much of the kept ring. */
	plan->longest_pass = keeper->options.size / 4;
	plan->supplement_limit = keeper->options.size / SUPPLEMENT_SHARE;
	if (keeper->arguments)
		triggers_choose_sampler(keeper->arguments, plan);
	if (!plan->ptrace)
		return 0;
	plan->tracer.before_wait = tracer_work_before_wait;
	plan->tracer.context = mmap(NULL, sizeof(struct tracer_work), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return plan->tracer.context == MAP_FAILED
		       ? fail_errno(err, errno, "cannot start a keeper\nraise the limit: ulimit -v")
		       : 0;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	(void)plan;
	return (struct feature_memory){ .state = ((const struct keeper *)settings)->crash_events.end
							 ? crash_watch_size
							 : 0 };
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	struct keeper_writer_state *writer_state = use->writer_state;
	struct keeper_state *state = use->state;
	struct keeper *keeper = use->settings;

	(void)err;
	state->keeper = writer_state->keeper = keeper;

	state->clock_shift = (uint64_t)namespace_clock_shift(CLOCK_MONOTONIC);
	state->ration.budget = keeper->options.size / TASK_SHARE;
	keeper->events = &plan->events;
	keeper->snapshots.buffer = writer_state->snapshot_buffer;
	keeper->openings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	drain_watch(drain, keeper->openings);
	return 0;
}

static void describe(void *context, struct drain *drain)
{
	triggers_describe(drain);
	ration_begin(&((struct keeper_state *)context)->ration);
}

static enum description_verdict ration(void *context, const struct perf_event_header *record)
{
	return ration_decide(&((struct keeper_state *)context)->ration, record);
}

/* All but the supplements. What is on its way to the ring counts as if it were not compressed. */
static size_t filled(const struct keeper_state *state, const struct output_progress *progress)
{
	return progress->open + progress->queued + state->keeper->gauges.written -
	       progress->supplements;
}

static void begin_epoch(void *context, struct drain *drain)
{
	const struct output_progress progress = drain_progress(drain);
	struct tracer_work *work = drain_plan(drain)->tracer.context;
	struct keeper_state *state = context;

	state->epoch_filled = filled(state, &progress);
	if (work) {
		memcpy(work->partial, state->ration.partial[0], sizeof(work->partial));
		work->checkpoints++;
	}
}

static bool see_record(void *context, struct drain *drain, const struct perf_event_header *record)
{
	struct keeper_state *state = context;

	if (drain_plan(drain)->target.kind != TARGET_SYSTEM)
		offspring_see(&state->offspring, record);
	ration_see_record(&state->ration, drain, record);
	return true;
}

static size_t lap_part(const struct keeper_state *state)
{
	return (size_t)(state->keeper->options.size - KEPT_RING_HEADER_SIZE) /
	       KEPT_CHECKPOINTS_PER_LAP;
}

/* Returns false for a sample that has served its purpose. A crash's has been stored by then. */
static bool look_for_crash(struct keeper_state *state, struct drain *drain, uint32_t event,
			   struct sample *sample)
{
	const struct crash_events *events = &state->keeper->crash_events;
	const struct tracer_wishes *tracer = &drain_plan(drain)->tracer;
	struct crash_cause cause = { 0 };

	if (tracer->see_stop && event == ((struct tracer_work *)tracer->context)->crash_event) {
		memcpy(&cause, sample->raw.data + offsetof(struct crash_fields, cause),
		       sizeof(cause));
		sample->raw.size = CRASH_FIELDS_STORED;
	} else if (!events->end || crash_watch_see((void *)state->crash_watch, events, drain, event,
						   sample, &cause)) {
		return true;
	} else {
		event = events->fatal;
	}
	state->is_storing_crash = true;
	if (cause.signal)
		crash_fire(drain, event, sample, &cause);
	state->is_storing_crash = false;
	return false;
}

static bool see_sample(void *context, struct drain *drain, uint32_t event, struct sample *sample)
{
	const struct event_plan *plan = drain_plan(drain);
	struct keeper_state *state = context;

	if (!state->is_storing_crash && !look_for_crash(state, drain, event, sample))
		return false;
	if (triggers_include(plan, event))
		triggers_fire(drain, event, sample);
	ration_see_sample(&state->ration, drain, sample);
	if (state->keeper->gauges.attached && drain_progress(drain).open > lap_part(state))
		drain_flush(drain);
	return true;
}

static void begin_snapshot(void *context, struct drain *drain, const struct trigger_record *fired)
{
	struct keeper *keeper = ((struct keeper_state *)context)->keeper;
	struct trigger_record trigger = *fired;

	keeper->crashed |=
		trigger.signal && target_has_id(&drain_plan(drain)->target, (int)trigger.pid);
	triggers_complete(&trigger, drain_now(drain));
	if (trigger_queue_add(&keeper->triggers, &trigger))
		drain_put(drain, trigger_record_build(drain_buffer(drain), &trigger));
}

/*
 * A checkpoint is due when new data has filled an eighth of the ring. Where the last one repeated
 * much, it waits for half as much again of new data, as long as the two fit in half the ring. It
 * is also due when the names that samples need have gone past their share.
 */
static bool checkpoint_is_due(struct keeper_state *state, const struct drain *drain)
{
	const struct output_progress progress = drain_progress(drain);
	ptrdiff_t grown = (ptrdiff_t)(filled(state, &progress) - state->epoch_filled);
	size_t repeated = progress.recent_supplements + state->keeper->gauges.described +
			  state->ration.spent_needed / LEAST_COMPRESSION;
	size_t share = (size_t)drain_plan(drain)->supplement_limit;
	size_t half = lap_part(state) * KEPT_CHECKPOINTS_PER_LAP / 2;

	if (progress.recent_supplements > share + share / 8)
		return true;
	/* The description has been compressed meanwhile. */
	if (grown < 0)
		state->epoch_filled += (size_t)grown;
	return grown >=
	       (ptrdiff_t)max_u64(lap_part(state),
				  min_u64(repeated + repeated / 2, half - min_u64(repeated, half)));
}

static void make_checkpoint(struct keeper_state *state, struct drain *drain)
{
	if (!drain_checkpoint(drain))
		return;
	state->keeper->triggers.pause_end =
		0; /* a trigger must not wait until the ring has lost it */
	state->ration.all_seen = true;
	offspring_describe(&state->offspring, drain);
	state->ration.all_seen = false;
	/* A task that exited before /proc was read has its last samples in this segment. */
	drain_take_records(drain);
	begin_epoch(state, drain);
}

/* Has the writer bring the ring up to date, and take a snapshot that is due. False if it cannot
 * now. */
static bool ask_writer(struct keeper_state *state, struct drain *drain)
{
	struct keeper *keeper = state->keeper;
	struct keeper_gauges *gauges = &keeper->gauges;

	if (gauges->answering || drain_snapshot_is_pending(drain))
		return false;
	state->asked_at = clock_now();
	drain_take_records(drain);
	ration_answer(&state->ration, drain, true);
	drain_tell_cpu_time(drain);

	const struct keeper_request request = { .asked_at = state->asked_at - state->clock_shift };
	struct trigger_record *due =
		drain_snapshot_is_pending(drain)
			? NULL
			: trigger_queue_due(&keeper->triggers, state->asked_at);

	keeper->trigger = due ? *due : (struct trigger_record){ 0 };
	gauges->answering = true;
	if (!drain_flush(drain) || !drain_post(drain, &keeper_feature, &request, sizeof(request))) {
		gauges->answering = false;
		return false;
	}
	if (due)
		trigger_queue_remove(&keeper->triggers, due, state->asked_at);
	drain_wake_writer(drain);
	return true;
}

static void after_drain(void *context, struct drain *drain, uint64_t now)
{
	static const struct keeper_request sync = { .sync = true };
	struct keeper_state *state = context;
	const struct keeper *keeper = state->keeper;
	struct trigger_queue *triggers = &state->keeper->triggers;
	char openings[256];

	ration_answer(&state->ration, drain, false);
	if (keeper->crash_events.end)
		crash_watch_look((void *)state->crash_watch, &keeper->crash_events, drain, now);
	if (!keeper->gauges.attached)
		return;
	state->keeper->gauges.patient = true;
	if (checkpoint_is_due(state, drain))
		make_checkpoint(state, drain);
	/* This thread keeps the time for syncing, since it wakes anyway. */
	if (keeper->gauges.unsynced && now >= state->next_sync &&
	    drain_post(drain, &keeper_feature, &sync, sizeof(sync))) {
		state->next_sync = now + keeper->options.sync;
		drain_wake_writer(drain);
	}
	/* Without inotify a reader may have come at any time, and waits for the next tick. */
	if (keeper->gauges.watched ? read(keeper->openings, openings, sizeof(openings)) > 0
				   : now - state->asked_at >= IDLE_TICK)
		state->reader_waits = true;
	if (state->reader_waits || trigger_queue_due(triggers, now))
		state->reader_waits = !ask_writer(state, drain);
	if (state->reader_waits || trigger_queue_due(triggers, now))
		drain_wake_by(drain, now + RETRY_DELAY);
	else if (triggers->count)
		drain_wake_by(drain, triggers->pause_end);
}

static void stop(void *context, struct drain *drain)
{
	const struct target *target = &drain_plan(drain)->target;
	struct keeper_state *state = context;

	state->keeper->gauges.patient = false;
	ration_answer(&state->ration, drain, true);
	state->keeper->exit.time = drain_now(drain);
	if (target->id_count == 1 && target->kind != TARGET_THREADS)
		state->keeper->exit.pid = state->keeper->exit.tid = (uint32_t)target->ids[0];
}

const struct feature keeper_feature = {
	.stage = STAGE_STORE,
	.sees_outer_stacks = true,
	.prepare = prepare,
	.add_events = triggers_add_events,
	.adjust_events = triggers_adjust_events,
	.memory = { sizeof(struct keeper_state), sizeof(struct keeper_writer_state) },
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.ration = ration,
	.begin = begin_epoch,
	.see_record = see_record,
	.see_sample = see_sample,
	.begin_snapshot = begin_snapshot,
	.after_drain = after_drain,
	.stop = stop,
	.receive = keeper_receive,
	.forget = keeper_forget,
	.supplement = keeper_supplement,
};
