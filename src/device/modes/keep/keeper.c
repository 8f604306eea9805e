/* A keeper's life, and its work on the writer thread. keeper_feature.c has the drain thread's. */
#include "device/modes/keep/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "device/modes/keep/triggers.h"

#define DEFAULT_SIZE (4 * MIB)
#define DEFAULT_SYNC (5 * SECOND)
#define KEPT_FREQUENCY 99
#define IDLE_TICK (1100 * MILLISECOND)

/* The ring must hold one checkpoint while the next is written, and some samples between them. */
#define CHECKPOINTS_THAT_FIT 3

static struct keeper *keeper_of(struct destination *destination)
{
	return CONTAINER_OF(destination, struct keeper, destination);
}

static int write_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct keeper *keeper = CONTAINER_OF(sink, struct keeper, destination.chunks);
	struct kept_ring *ring = &keeper->kept.ring;

	if (keeper->destination.ending)
		ring->next_flags |= KEPT_LAST;

	int status = kept_ring_append(ring, chunk, err);

	keeper->written = (size_t)ring->head;
	keeper->unsynced = true;
	return status;
}

static void begin_checkpoint(struct destination *destination)
{
	keeper_of(destination)->kept.ring.next_flags |= KEPT_CHECKPOINT;
}

static void put_counters(struct keeper *keeper)
{
	keeper->counters.lost = 0;
	for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		keeper->counters.lost += keeper->recorder->writer.totals.lost[cause];
	keeper->counted_head = keeper->kept.ring.head;
	kept_put_counters(&keeper->kept, &keeper->counters);
}

static void take_snapshots(struct keeper *keeper, unsigned count)
{
	keeper->counters.triggers += count;
	while (count-- && snapshots_take(&keeper->snapshots, &keeper->kept))
		keeper->counters.snapshots++;
	put_counters(keeper);
}

static int idle(struct destination *destination, struct error *err)
{
	struct keeper *keeper = keeper_of(destination);

	if (keeper->counted_head != keeper->kept.ring.head)
		put_counters(keeper);
	if (keeper->serving) {
		kept_publish(&keeper->kept, keeper->asked_at);
		if (keeper->asked_snapshots)
			take_snapshots(keeper, keeper->asked_snapshots);
		keeper->serving = false;
		keeper->asked = false;
	}
	if (!keeper->wants_sync)
		return 0;
	keeper->wants_sync = false;
	keeper->unsynced = false;
	return fdatasync(keeper->kept.ring.fd) < 0 ? fail_errno(err, errno, "cannot sync the ring")
						   : 0;
}

void keeper_prepare(struct keeper *keeper, const struct keep_options *options,
		    struct record_options *record)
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
	record->keeper = keeper;
	record->default_frequency = KEPT_FREQUENCY;
	record->tick = IDLE_TICK;
	triggers_prepare(&record->events);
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
	    kept_create(kept, &keeper->recorder->events, keeper->options.size, err) < 0)
		return -1;
	kept_put(kept, "pid", "%d\n", getpid());
	text_format(path, sizeof(path), "%s/%s/ring", kept_root(), kept->name);
	keeper->watched = inotify_add_watch(keeper->openings, path, IN_OPEN) >= 0;
	keeper->attached = true;
	return 0;
}

static int start_recording(struct keeper *keeper, struct error *err)
{
	struct recorder *recorder = keeper->recorder;

	if (recorder_start(recorder, &keeper->destination, err) < 0)
		return -1;
	feed_flush_waiting(&recorder->feed);
	while (staging_used(&recorder->writer.staging))
		clock_sleep(MILLISECOND);
	if (recorder->writer.stopped) {
		*err = recorder->writer.failure;
		return -1;
	}
	keeper->epoch = keeper->written;

	uint64_t least = CHECKPOINTS_THAT_FIT * (uint64_t)keeper->epoch + KEPT_RING_HEADER_SIZE;

	if (least > keeper->options.size)
		return fail_usage(err,
				  "--size is too small for the names and mappings of these tasks\n"
				  "give at least %" PRIu64 "K",
				  align_up(least, 16 * KIB) / KIB);
	return recorder_start_workload(recorder, err);
}

int keeper_start(struct keeper *keeper, struct error *err)
{
	struct workload *workload = keeper->recorder->workload;
	bool restarts = faccessat(keeper->kept.folder, "ring", F_OK, 0) == 0;
	char path[PATH_SIZE];
	struct error ignored;

	/* A mistyped command fails here, before the last run's ring is replaced. */
	if (workload->held && !file_find_program(workload->name, path) &&
	    workload_start(workload, err) < 0)
		return -1;
	if (keeper_attach(keeper, err) < 0)
		return -1;
	if (start_recording(keeper, err) == 0)
		return 0;
	writer_finish(&keeper->recorder->writer, &(struct end_record){ .reason = "" });
	if (restarts)
		keeper_conclude(keeper, "it could not start");
	else
		kept_delete(&keeper->kept, false, &ignored);
	return -1;
}

void keeper_conclude(struct keeper *keeper, const char *reason)
{
	kept_put(&keeper->kept, "pid", "%s", "");
	fdatasync(keeper->kept.ring.fd);
	take_snapshots(keeper, keeper->fired + (keeper->asked ? keeper->asked_snapshots : 0) +
				       (text_equal(reason, END_TARGET_EXITED) && !keeper->crashed));
	kept_put(&keeper->kept, "state", "stopped: %s\n", reason);
}

int keeper_finish(struct keeper *keeper, struct error *err)
{
	int status = recorder_finish(keeper->recorder, err);

	keeper_conclude(keeper, keeper->recorder->end_reason);
	return status;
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
