#include "device/modes/keep/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/storage.h"
#include "base/text.h"
#include "device/modes/keep/retention.h"
#include "device/output/file_destination.h"
#include "format/kept/window.h"

#define DEFAULT_LIMIT 8
#define PREVIOUS_NAME "previous.data"

/* Repeats may replace so many files at once, others twice that, and then one in each period. */
#define BURST 16
#define REPLACEMENT_PERIOD (600 * SECOND)

/* It is said at the start, while someone listens. The file is deleted before it gets its name. */
static void warn_if_exposed(const struct snapshots *snapshots, const char *path)
{
	struct file_destination trial;
	struct error ignored;

	if (file_destination_open(&trial, snapshots->folder, ".perflet-trial", false, &ignored) < 0)
		return;
	storage_warn_if_exposed(snapshots->notifier, trial.fd, path);
	file_destination_close(&trial, &ignored);
}

int snapshots_open(struct snapshots *snapshots, const struct snapshot_options *options,
		   const struct kept *kept, const struct notifier *notifier, struct error *err)
{
	const char *path = options->folder ? options->folder : ".";

	if (options->folder)
		file_make_folders(path, 0755);
	snapshots->limit = options->limited ? options->limit : DEFAULT_LIMIT;
	snapshots->notifier = notifier;
	snapshots->folder = openat(options->folder ? AT_FDCWD : kept->folder, path,
				   O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (snapshots->folder < 0 || faccessat(snapshots->folder, ".", W_OK, 0) < 0)
		return fail_errno(err, errno,
				  "cannot save snapshots in %s\nchoose another --snapshot-dir",
				  path);
	if (options->folder)
		warn_if_exposed(snapshots, path);
	return 0;
}

/* It has one name for all of an event's snapshots, so what a power cut leaves does not pile up. */
static int open_unfinished(struct file_destination *file, const struct kept *kept, int folder,
			   const char *name, struct error *err)
{
	char unfinished[SNAPSHOT_NAME_SIZE];

	text_format(unfinished, sizeof(unfinished), ".%s.unfinished", kept->name);
	unlinkat(folder, unfinished, 0);
	if (file_destination_open(file, folder, name, false, err) < 0)
		return -1;
	if (renameat(folder, file->provisional_path, folder, unfinished) == 0)
		text_copy(file->provisional_path, sizeof(file->provisional_path), unfinished);
	return 0;
}

/* The name leads to the old file or to the whole new one, also after a power cut. */
static int save(const struct snapshots *snapshots, const struct kept *kept, int folder,
		const char *name, const struct trigger_record *trigger, struct error *err)
{
	struct file_destination file;
	struct kept_window window = { .ring = kept->ring,
				      .out = &file.destination.chunks,
				      .buffer = snapshots->buffer,
				      .buffer_size = SNAPSHOT_BUFFER_SIZE,
				      .trigger = trigger };
	struct error ignored;
	int status = -1;

	if (open_unfinished(&file, kept, folder, name, err) < 0)
		return -1;
	if (window_copy(&window, err) == 0 &&
	    window_finish(&window, trigger ? "a trigger" : NULL, err) == 0) {
		/* Some file systems tell only now that the data has found no room. */
		file.provisional = (fdatasync(file.fd) < 0 && errno != EINVAL) ||
				   renameat(folder, file.provisional_path, folder, name) < 0;
		status = file.provisional ? fail_errno(err, errno, "cannot write %s", name) : 0;
		storage_settle_names(folder);
		fsync(folder);
	}
	file_destination_close(&file, &ignored);
	return status;
}

/* Keeps the cause. A file's own remedy speaks of -o. */
static int fail_to_save(struct error *err)
{
	err->text[strcspn(err->text, "\n")] = '\0';
	error_append(err, "\nfree some space, or choose another --snapshot-dir");
	return -1;
}

/* Whether flash can bear one more replacement now. If so, it is counted. */
static bool may_replace(struct snapshots *snapshots, enum snapshot_rank rank)
{
	uint64_t now = clock_now(), paid_at = max_u64(snapshots->paid_at, now);

	if (paid_at - now >= (rank >= RANK_SAME_PLACE ? BURST : 2 * BURST) * REPLACEMENT_PERIOD)
		return false;
	snapshots->paid_at = paid_at + REPLACEMENT_PERIOD;
	return true;
}

static void report_failure(const struct snapshots *snapshots, const struct kept *kept,
			   struct error *err)
{
	fail_to_save(err);
	if (faccessat(kept->folder, "error", F_OK, 0) < 0) /* it is said once */
		notify(snapshots->notifier, "%s", err->text);
	kept_put(kept, "error", "%s\n", err->text);
}

void snapshots_take(struct snapshots *snapshots, const struct kept *kept,
		    struct trigger_record *trigger, struct kept_counters *counters)
{
	struct snapshot_place place;
	struct error err;

	retention_choose(snapshots, kept->name, trigger, &place);
	counters->triggers += 1 + trigger->others;
	counters->dropped = max_u64(counters->dropped, place.dropped) + place.is_taken;
	if (!place.name[0] || (place.is_taken && !may_replace(snapshots, place.rank)))
		return;
	trigger->flags |= TRIGGER_LEADS;
	trigger->serial = place.serial;
	trigger->dropped = (uint32_t)counters->dropped;
	if (save(snapshots, kept, snapshots->folder, place.name, trigger, &err) < 0)
		report_failure(snapshots, kept, &err);
	else
		counters->snapshots += !place.is_taken;
}

int snapshots_rescue(const struct snapshots *snapshots, struct kept *kept, struct error *err)
{
	struct kept_ring *ring = &kept->ring;
	struct kept_entry last;
	char name[SNAPSHOT_NAME_SIZE] = PREVIOUS_NAME;
	int folder = kept->folder;

	if (kept_open_ring(kept, O_RDONLY, err) < 0)
		return err->number == ENOENT ? 0 : -1;
	kept_ring_survey(ring);
	if (!kept_ring_find(ring, ring->newest, ring->head, &last))
		return 0;
	/* One number past the limit is kept for this, so the latest crash always has a place. */
	if (!(last.flags & KEPT_LAST)) {
		folder = snapshots->folder;
		retention_find_free(snapshots, kept->name, snapshots->limit + 1, name);
	}
	if (save(snapshots, kept, folder, name, NULL, err) < 0)
		return fail_to_save(err);
	notify(snapshots->notifier, "saved the window of the last run as %s", name);
	return 0;
}
