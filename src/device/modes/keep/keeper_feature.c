/* A keeper's part in recording: checkpoints, triggers, and catching up for a reader. */
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/features/aux/aux.h"
#include "device/kernel/signals.h"
#include "device/modes/keep/keeper.h"
#include "device/modes/keep/offspring.h"
#include "device/modes/keep/triggers.h"
#include "device/recorder/drain.h"
#include "device/recorder/synthesis.h"

/* Longer than a file's, since there are a tenth of the samples for the codec to learn from. */
#define SEGMENT_PERIOD (30 * SECOND)
#define RETRY_DELAY (10 * MILLISECOND)

struct keeper_state {
	_Alignas(8) uint8_t snapshot_buffer[SNAPSHOT_BUFFER_SIZE];
	struct offspring offspring;
};

static bool wanted(const struct recorder *recorder)
{
	return recorder->options->keeper;
}

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct keeper *keeper = recorder->options->keeper;

	(void)err;
	keeper->recorder = recorder;
	keeper->pid = (uint32_t)getpid();
	keeper->next_segment = clock_now() + SEGMENT_PERIOD;
	keeper->snapshots.buffer = ((struct keeper_state *)state)->snapshot_buffer;
	keeper->openings = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	recorder_watch(recorder, keeper->openings);
	return 0;
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	if (recorder->target.kind != TARGET_SYSTEM)
		offspring_see(&((struct keeper_state *)state)->offspring, record);
	return true;
}

static size_t lap_part(const struct keeper *keeper)
{
	return (size_t)keeper->kept.ring.capacity / KEPT_CHECKPOINTS_PER_LAP;
}

static bool see_sample(struct recorder *recorder, void *state, uint32_t event,
		       struct sample *sample)
{
	struct keeper *keeper = recorder->options->keeper;

	(void)state;
	/* Our own stacks hold buffers of text. They would bring on a checkpoint, and so more. */
	if (sample->pid == keeper->pid)
		sample->stack.size = 0;
	if (triggers_include(recorder, event)) {
		keeper->fired++;
		keeper->crashed |= triggers_is_crash(recorder, event) &&
				   target_has_id(&recorder->target, (int)sample->pid);
		aux_request_snapshot(recorder);
	}
	if (keeper->attached && encoder_batch_size(recorder->encoder) > lap_part(keeper))
		feed_flush(&recorder->feed);
	return true;
}

/* What is still on its way to the ring counts as if it would not be compressed. */
static size_t filled(const struct keeper *keeper)
{
	const struct recorder *recorder = keeper->recorder;
	size_t waiting = staging_used(&recorder->writer.staging);

	return waiting + keeper->written + encoder_batch_size(recorder->encoder);
}

static void checkpoint_when_due(struct keeper *keeper, struct offspring *offspring, uint64_t now)
{
	struct recorder *recorder = keeper->recorder;
	ptrdiff_t grown = (ptrdiff_t)(filled(keeper) - keeper->epoch);

	if (grown < 0)
		keeper->epoch += (size_t)grown;
	if (grown >= (ptrdiff_t)lap_part(keeper) && recorder_checkpoint(recorder)) {
		offspring_describe(offspring, recorder);
		/* A task that exited before /proc was read has its last samples in this segment. */
		drain_rings(recorder);
		keeper->epoch = filled(keeper);
		keeper->next_segment = 0;
	}
	if (now >= keeper->next_segment && encoder_batch_size(recorder->encoder) &&
	    feed_start_segment(&recorder->feed, false)) {
		keeper->next_segment = now + SEGMENT_PERIOD;
		synthesize_essentials(recorder, false);
	}
	recorder->schedule.segment = UINT64_MAX;
}

/* Returns false when the writer cannot be asked now. */
static bool ask_writer(struct keeper *keeper)
{
	struct recorder *recorder = keeper->recorder;

	if (keeper->asked || aux_snapshot_is_pending(recorder))
		return false;
	keeper->asked_at = clock_now();
	drain_rings(recorder);
	if (!feed_flush(&recorder->feed))
		return false;
	keeper->asked_snapshots = keeper->fired;
	keeper->fired = 0;
	keeper->asked = true;
	recorder->writer.hurry = true;
	writer_wake(&recorder->writer);
	return true;
}

static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct keeper *keeper = recorder->options->keeper;
	char openings[256];

	keeper->fired += (requests & SIGNAL_SNAPSHOT) != 0;
	if (!keeper->attached)
		return;
	checkpoint_when_due(keeper, &((struct keeper_state *)state)->offspring, now);
	if (keeper->unsynced && now >= keeper->next_sync) {
		keeper->next_sync = now + keeper->options.sync;
		keeper->wants_sync = true;
		writer_wake(&recorder->writer);
	}
	/* Without inotify a reader may have come at any time, and waits for the next tick. */
	if (keeper->watched ? read(keeper->openings, openings, sizeof(openings)) > 0
			    : now - keeper->asked_at >= recorder->options->tick)
		keeper->wants_flush = true;
	if (!keeper->wants_flush && !keeper->fired)
		return;
	keeper->wants_flush = !ask_writer(keeper);
	if (keeper->wants_flush)
		recorder->schedule.tick = now + RETRY_DELAY;
}

/* The samples in a checkpoint's own segment may be older than the description of their tasks. */
static void supplement(struct recorder *recorder, void *state, const struct writer_turn *turn)
{
	struct keeper *keeper = recorder->options->keeper;
	struct kept_ring *ring = &keeper->kept.ring;

	(void)state;
	keeper->serving |= turn->hurried;
	if (!turn->batch.size)
		return;
	ring->next_samples = batch_sample_count(turn->batch);
	if (batch_starts_segment(turn->batch) && !turn->checkpoint)
		ring->next_flags |= KEPT_OPENS;
}

const struct feature keeper_feature = {
	.wanted = wanted,
	.add_events = triggers_add_events,
	.adjust_events = triggers_adjust_events,
	.state_size = sizeof(struct keeper_state),
	.start = start,
	.see_record = see_record,
	.see_sample = see_sample,
	.after_drain = after_drain,
	.supplement = supplement,
};
