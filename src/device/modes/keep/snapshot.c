#include "device/modes/keep/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/storage.h"
#include "base/text.h"
#include "device/output/file_destination.h"
#include "format/kept/window.h"

#define DEFAULT_LIMIT 8
#define FILE_NAME_SIZE (KEPT_NAME_LIMIT + 32)
#define PREVIOUS_NAME "previous.data"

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

/* Returns false when every number up to `limit` is taken, and then leaves the last in `name`. */
static bool find_free_name(const struct snapshots *snapshots, const struct kept *kept,
			   uint64_t limit, char name[FILE_NAME_SIZE])
{
	for (uint64_t number = 1; number <= limit; number++) {
		text_format(name, FILE_NAME_SIZE, "%s.%" PRIu64 ".data", kept->name, number);
		if (faccessat(snapshots->folder, name, F_OK, 0) < 0)
			return true;
	}
	return false;
}

/* The file appears whole or not at all, also after a power cut. */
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

	if (file_destination_open(&file, folder, name, false, err) < 0)
		return -1;
	if (window_copy(&window, err) == 0 &&
	    window_finish(&window, trigger ? "a trigger" : NULL, err) == 0) {
		fdatasync(file.fd);
		unlinkat(folder, name, 0);
		status = file_destination_commit(&file, err);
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

bool snapshots_take(const struct snapshots *snapshots, const struct kept *kept,
		    const struct trigger_record *trigger)
{
	char name[FILE_NAME_SIZE];
	struct error err;

	if (!find_free_name(snapshots, kept, snapshots->limit, name))
		return false;
	if (save(snapshots, kept, snapshots->folder, name, trigger, &err) == 0)
		return true;
	fail_to_save(&err);
	if (faccessat(kept->folder, "error", F_OK, 0) < 0) /* it is said once */
		notify(snapshots->notifier, "%s", err.text);
	kept_put(kept, "error", "%s\n", err.text);
	return false;
}

int snapshots_rescue(const struct snapshots *snapshots, struct kept *kept, struct error *err)
{
	struct kept_ring *ring = &kept->ring;
	struct kept_entry last;
	char name[FILE_NAME_SIZE] = PREVIOUS_NAME;
	int folder = kept->folder;

	if (kept_open_ring(kept, O_RDONLY, err) < 0)
		return err->number == ENOENT ? 0 : -1;
	kept_ring_survey(ring);
	if (!kept_ring_find(ring, ring->newest, ring->head, &last))
		return 0;
	/* One number past the limit is kept for this, so the latest crash always has a place. */
	if (!(last.flags & KEPT_LAST)) {
		folder = snapshots->folder;
		find_free_name(snapshots, kept, snapshots->limit + 1, name);
	}
	if (save(snapshots, kept, folder, name, NULL, err) < 0)
		return fail_to_save(err);
	notify(snapshots->notifier, "saved the window of the last run as %s", name);
	return 0;
}
