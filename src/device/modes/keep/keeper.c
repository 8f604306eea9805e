/* A keeper's life, and its work on the writer thread. keeper_feature.c has the drain thread's. */
#include "device/modes/keep/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/modes/keep/space.h"
#include "device/modes/keep/triggers.h"
#include "device/output/file_destination.h"

#define DEFAULT_SIZE (4 * MIB)
#define DEFAULT_SYNC (5 * SECOND)
#define SPACE_RETRY_DELAY (500 * MILLISECOND)

/* The ring must hold one checkpoint while the next is written, and some samples between them. */
#define CHECKPOINTS_THAT_FIT 3

static struct keeper *keeper_of(struct destination *destination)
{
	return CONTAINER_OF(destination, struct keeper, destination);
}

static void measure_checkpoint(struct keeper *keeper, struct bytes bytes)
{
	struct chunk chunk;

	if (!keeper->measuring || !chunk_parse_header(bytes.data, &chunk))
		return;
	if (keeper->kept.ring.next_flags & KEPT_OPENS) {
		keeper->gauges.described = keeper->described;
		keeper->measuring = false;
	} else if (chunk.kind == CHUNK_METADATA) {
		keeper->described += bytes.size;
	}
}

/* Whoever took the spare too may give it back. Meanwhile the queue fills, and samples are lost. */
static bool waited_for_space(struct keeper *keeper, const struct error *err)
{
	if (err->number != ENOSPC || !keeper->gauges.patient ||
	    destination_is_to_end(&keeper->destination))
		return false;
	clock_sleep(SPACE_RETRY_DELAY);
	return true;
}

static int write_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct keeper *keeper = CONTAINER_OF(sink, struct keeper, destination.chunks);
	struct kept_ring *ring = &keeper->kept.ring;

	if (keeper->destination.ending)
		ring->next_flags |= KEPT_LAST;
	measure_checkpoint(keeper, chunk);

	int status;

	do
		status = kept_append(&keeper->kept, chunk, err);
	while (status < 0 && waited_for_space(keeper, err));
	keeper->gauges.written = (size_t)ring->head;
	keeper->gauges.unsynced = true;
	return status;
}

static void begin_checkpoint(struct destination *destination)
{
	struct keeper *keeper = keeper_of(destination);

	keeper->kept.ring.next_flags |= KEPT_CHECKPOINT;
	keeper->measuring = true;
	keeper->described = 0;
}

static void put_counters(struct keeper *keeper)
{
	keeper->counted_head = keeper->kept.ring.head;
	kept_put_counters(&keeper->kept, &keeper->counters);
}

static void take_snapshot(struct keeper *keeper, struct trigger_record *trigger)
{
	snapshots_take(&keeper->snapshots, &keeper->kept, trigger, &keeper->counters);
}

static int idle(struct destination *destination, struct error *err)
{
	struct keeper *keeper = keeper_of(destination);

	if (keeper->request.asked_at)
		keeper->counters.named = keeper->kept.ring.head;
	if (keeper->request.asked_at || keeper->counted_head != keeper->kept.ring.head)
		put_counters(keeper);
	if (keeper->request.asked_at) {
		kept_publish(&keeper->kept, keeper->request.asked_at);
		if (keeper->trigger.event) {
			take_snapshot(keeper, &keeper->trigger);
			put_counters(keeper);
		}
		keeper->request.asked_at = 0;
		keeper->gauges.answering = false;
	}
	if (!keeper->request.sync)
		return 0;
	keeper->request.sync = false;
	keeper->gauges.unsynced = false;
	if (keeper->kept.has_spare)
		space_restore_spare(keeper->kept.folder);
	return fdatasync(keeper->kept.ring.fd) < 0 ? fail_errno(err, errno, "cannot sync the ring")
						   : 0;
}

void keeper_receive(void *state, struct writer_turn *turn, const void *message)
{
	struct keeper *keeper = ((struct keeper_writer_state *)state)->keeper;
	const struct keeper_request *request = message;

	keeper->request.sync |= request->sync;
	if (!request->asked_at)
		return;
	keeper->request.asked_at = request->asked_at;
	turn_hurry(turn);
}

void keeper_forget(void *state, struct writer_turn *turn)
{
	(void)turn;
	((struct keeper_writer_state *)state)->keeper->describing = true;
}

/* The samples in a checkpoint's own segment may be older than the description of their tasks. */
void keeper_supplement(void *state, struct writer_turn *turn)
{
	struct keeper *keeper = ((struct keeper_writer_state *)state)->keeper;
	const struct turn_facts facts = turn_facts(turn);
	struct kept_ring *ring = &keeper->kept.ring;

	keeper->counters.lost = writer_totals_lost(facts.totals);
	keeper->samples = facts.totals->samples;
	if (!facts.batch.size)
		return;
	ring->next_samples = batch_sample_count(facts.batch);
	if (batch_starts_segment(facts.batch) && !keeper->describing)
		ring->next_flags |= KEPT_OPENS;
	keeper->describing = false;
}

void keeper_prepare(struct keeper *keeper, const struct keep_options *options)
{
	*keeper = (struct keeper){
		.destination = { .chunks.write = write_chunk,
				 .checkpoint = begin_checkpoint,
				 .idle = idle },
		.options = *options,
		.kept = { .folder = -1, .lock = -1, .ring.fd = -1 },
		.snapshots.folder = -1,
		.openings = -1,
	};
	if (!options->size)
		keeper->options.size = DEFAULT_SIZE;
	if (!options->sync)
		keeper->options.sync = DEFAULT_SYNC;
}

int keeper_open(struct keeper *keeper, const char *name, const struct notifier *notifier,
		struct error *err)
{
	if (kept_claim(&keeper->kept, name, err) < 0)
		return -1;
	keeper->claimed = true;
	return snapshots_open(&keeper->snapshots, &keeper->options.snapshots, &keeper->kept,
			      notifier, err);
}

int keeper_attach(struct keeper *keeper, struct error *err)
{
	struct kept *kept = &keeper->kept;
	char path[PATH_SIZE];

	if (snapshots_rescue(&keeper->snapshots, kept, err) < 0 ||
	    kept_create(kept, keeper->events, keeper->options.size, keeper->snapshots.notifier,
			err) < 0)
		return -1;
	keeper->counters.dropped = kept_counter(kept, "dropped");
	kept_put(kept, "pid", "%d\n", getpid());
	text_format(path, sizeof(path), "%s/%s/ring", kept_root(), kept->name);
	keeper->gauges.watched = inotify_add_watch(keeper->openings, path, IN_OPEN) >= 0;
	keeper->gauges.attached = true;
	return 0;
}

static int start_recording(struct keeper *keeper, struct recorder *recorder, struct error *err)
{
	if (recorder_start(recorder, &keeper->destination, err) < 0 ||
	    recorder_wait_for_writer(recorder, err) < 0)
		return -1;

	uint64_t least =
		CHECKPOINTS_THAT_FIT * (uint64_t)keeper->gauges.written + KEPT_RING_HEADER_SIZE;

	if (least > keeper->options.size)
		return fail_usage(
			err,
			"--size is too small for the descriptions of these events and tasks\n"
			"give at least %" PRIu64 "K",
			align_up(least, 16 * KIB) / KIB);
	return recorder_start_workload(recorder, err);
}

int keeper_start(struct keeper *keeper, struct recorder *recorder, struct workload *workload,
		 struct error *err)
{
	struct record_outcome outcome;
	bool restarts = faccessat(keeper->kept.folder, "ring", F_OK, 0) == 0;
	char path[PATH_SIZE];
	struct error ignored;

	/* A mistyped command fails here, before the last run's ring is replaced. */
	if (workload->held && !file_find_program(workload->name, path) &&
	    workload_start(workload, err) < 0)
		return -1;
	if (keeper_attach(keeper, err) < 0)
		return -1;
	if (start_recording(keeper, recorder, err) == 0)
		return 0;
	recorder_finish(recorder, &outcome, &ignored);
	if (restarts)
		keeper_conclude(keeper, &outcome);
	else
		kept_delete(&keeper->kept, false, &ignored);
	return -1;
}

void keeper_conclude(struct keeper *keeper, const struct record_outcome *outcome)
{
	const char *reason = outcome->end_reason;

	keeper->counters.lost = writer_totals_lost(&outcome->totals);
	space_release_spare(keeper->kept.folder);
	kept_put(&keeper->kept, "pid", "%s", "");
	fdatasync(keeper->kept.ring.fd);
	if (text_equal(reason, END_TARGET_EXITED) && !keeper->crashed) {
		keeper->exit.event = TRIGGER_EXIT;
		triggers_complete(&keeper->exit, keeper->exit.time);
		trigger_queue_add(&keeper->triggers, &keeper->exit);
	}
	for (size_t i = 0; i < keeper->triggers.count; i++)
		take_snapshot(keeper, &keeper->triggers.waiting[i]);
	put_counters(keeper);
	kept_put(&keeper->kept, "state", "stopped: %s\n", reason);
}

void keeper_close(struct keeper *keeper)
{
	struct error ignored;

	/* A start that failed leaves no folder of its making. */
	if (keeper->claimed && faccessat(keeper->kept.folder, "ring", F_OK, 0) < 0)
		kept_delete(&keeper->kept, false, &ignored);
	close(keeper->openings);
	close(keeper->snapshots.folder);
	kept_close(&keeper->kept);
}
