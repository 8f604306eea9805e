#include "device/modes/boot/late_output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/storage.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/modes/boot/kernel_log.h"
#include "device/modes/boot/seclusion.h"
#include "device/modes/boot/watchdog.h"

#define LOOK_PERIOD (250 * MILLISECOND)
#define PAUSE_AFTER_FAILED_COPY (5 * SECOND) /* each try wears flash */
#define ENDING_RESERVE (2 * KIB)

static void log_notice(const char *message)
{
	kernel_log(KERNEL_LOG_NOTICE, "%s", message);
}

static const struct notifier log_notifier = { .say = log_notice };

static int pass_on(struct late_output *output, struct destination *target, struct bytes chunk,
		   struct error *err)
{
	if (output->watchdog > 0)
		watchdog_promise(output->watchdog, WATCHDOG_WRITING);
	return target->armored ? armor_write(&output->armor, chunk, &target->chunks, err)
			       : target->chunks.write(&target->chunks, chunk, err);
}

/* Copies the recording so far, from the file that has it or else from memory. */
static int replay(struct late_output *output, struct destination *target, struct error *err)
{
	bool in_file = output->target == &output->file.destination;
	uint64_t end = in_file ? output->file.size : output->held.size;
	size_t size = RECORDING_PREAMBLE_SIZE + CHUNK_OVERHEAD;
	struct chunk chunk;
	char path[32];
	int status = 0;

	text_format(path, sizeof(path), "self/fd/%d", output->file.fd);

	int fd = in_file ? openat(procfs(), path, O_RDONLY | O_CLOEXEC) : -1;

	for (uint64_t at = 0; status == 0 && at < end; at += size) {
		uint8_t *data = output->held.data + (in_file ? 0 : at);

		if (in_file)
			file_read_at(fd, data, SNAPSHOT_BUFFER_SIZE, at);
		if (chunk_parse_header(data, &chunk))
			size = min_u64(chunk_size(&chunk), SNAPSHOT_BUFFER_SIZE);
		else if (in_file && at)
			status = fail_errno(err, EIO, "cannot read the capture back");
		target->ending = output->destination.ending && at + size == end;
		status = status ? status
				: pass_on(output, target, (struct bytes){ data, size }, err);
	}
	close(fd);
	if (status < 0)
		output->next_look = clock_now() + PAUSE_AFTER_FAILED_COPY;
	return status;
}

static void close_file(struct file_destination *file, bool deleting)
{
	struct error ignored;

	if (deleting)
		unlinkat(file->directory, file->path, 0);
	file_destination_close(file, &ignored);
	close(file->directory);
}

/* Takes over `folder`. */
static int move_to_file(struct late_output *output, int folder, const char *name, bool terminal)
{
	struct file_destination file;

	if (file_destination_open(&file, folder, name, terminal || output->armored, &output->why) <
		    0 ||
	    replay(output, &file.destination, &output->why) < 0 ||
	    file_destination_commit(&file, &output->why) < 0) {
		close_file(&file, false);
		return -1;
	}
	storage_settle_names(folder);
	fsync(folder);
	if (file.regular)
		storage_warn_if_exposed(&log_notifier, file.fd, output->path);
	if (output->target)
		close_file(&output->file, true);
	output->file = file;
	output->target = &output->file.destination;
	return 0;
}

static int fail_to_reach(struct late_output *output, int number)
{
	return fail_errno(&output->why, number, "cannot write %s", output->path);
}

static int wait_for_mount(struct late_output *output)
{
	return fail(&output->why, "the file system of %s is not mounted yet", output->path);
}

/* Unlike a partition, which init may be about to mount, a port is taken at once. */
static int place_in_file(struct late_output *output, enum urgency urgency)
{
	const char *path = output->path, *name = text_base_name(path);
	struct stat status = { .st_mode = S_IFREG };
	char folder[PATH_SIZE];

	text_copy_part(folder, sizeof(folder), path, (size_t)(name - path));
	if (output->target &&
	    (!output->file.regular || path_leads_to(folder, output->file.directory)))
		return 0;
	if (stat(path, &status) < 0 && text_equal(folder, "/dev/"))
		return fail_to_reach(output, errno);
	if (!S_ISCHR(status.st_mode) && !place_is_ready(&output->place, folder, urgency))
		return wait_for_mount(output);
	if (output->makes_folder && urgency)
		file_make_folders(folder, 0755);

	/* This waits for no carrier and no reader, and refuses a partition that is mounted. */
	int device = S_ISREG(status.st_mode)
			     ? -1
			     : open(path, O_WRONLY | O_EXCL | O_NONBLOCK | O_NOCTTY);
	int directory =
		S_ISREG(status.st_mode) || device >= 0 ? open(folder, O_RDONLY | O_DIRECTORY) : -1;
	int result = directory < 0 ? fail_to_reach(output, errno)
				   : move_to_file(output, directory, name, isatty(device));

	close(device);
	if (result < 0 && output->why.number)
		fail_to_reach(output, output->why.number);
	return result;
}

static void copy_ring(struct late_output *output, const struct kept_ring *from,
		      struct kept_ring *to)
{
	struct kept_entry entry;

	for (uint64_t at = kept_ring_tail(from); kept_ring_find(from, at, from->head, &entry);
	     at = kept_entry_end(&entry)) {
		to->next_flags = entry.flags;
		to->next_samples = entry.samples;
		if (kept_ring_load(from, &entry, output->held.data))
			kept_ring_append(
				to, (struct bytes){ output->held.data, chunk_size(&entry.chunk) },
				&output->why);
	}
}

static int place_in_ring(struct late_output *output, struct keeper *keeper, const char *name,
			 enum urgency urgency)
{
	struct kept earlier = keeper->kept;
	struct kept_ring *ring = &keeper->kept.ring;
	int earlier_snapshots = keeper->snapshots.folder;
	struct error *err = &output->why;
	char folder[PATH_SIZE];

	text_format(folder, sizeof(folder), "%s/%s", kept_root(), name);
	if (path_leads_to(folder, earlier.folder))
		return 0;
	if (!place_is_ready(&output->place, folder, urgency))
		return wait_for_mount(output);
	keeper->snapshots.folder = -1;

	int status =
		keeper_open(keeper, name, &log_notifier, err) < 0 ? -1 : keeper_attach(keeper, err);

	if (status == 0 && output->target == &keeper->destination) {
		copy_ring(output, &earlier.ring, ring);
	} else if (status == 0) {
		ring->next_flags = KEPT_CHECKPOINT | KEPT_OPENS;
		ring->next_samples = (uint32_t)keeper->samples;
		status = replay(output, &keeper->destination, err);
	}
	if (status < 0) {
		kept_close(&keeper->kept);
		close(keeper->snapshots.folder);
		keeper->kept = earlier;
		keeper->snapshots.folder = earlier_snapshots;
		return -1;
	}
	if (earlier.folder >= 0)
		kept_delete(&earlier, false, err);
	kept_close(&earlier);
	close(earlier_snapshots);
	return 0;
}

bool late_output_place(struct late_output *output, enum urgency urgency)
{
	struct keeper *keeper = output->keeper;

	/* A node of the recorder's own /dev is there sooner, and keeps no mount of init's busy. */
	if (!text_after(output->path, "/dev/") || access(output->path, F_OK) < 0)
		seclusion_visit_system();

	int status = keeper ? place_in_ring(output, keeper, output->path, urgency)
			    : place_in_file(output, urgency);

	seclusion_come_back();
	if (status < 0)
		return false;
	if (keeper)
		output->target = &keeper->destination;
	output->held.size = 0;
	output->crowded = output->destination.withheld = false;
	return true;
}

bool late_output_keep(struct late_output *output, struct keeper *keeper, const char *name,
		      const struct record_outcome *outcome)
{
	struct error why = output->why;

	keeper->samples = outcome->totals.samples;

	seclusion_visit_system();

	int status = place_in_ring(output, keeper, name, URGENCY_LAST);

	seclusion_come_back();
	output->why = why;
	if (status == 0 && keeper->kept.lock >= 0) {
		keeper_conclude(keeper, outcome);
		close(keeper->kept.lock);
		keeper->kept.lock = -1;
	}
	return status == 0;
}

void late_output_unkeep(struct keeper *keeper)
{
	struct error ignored;

	seclusion_visit_system();
	kept_delete(&keeper->kept, false, &ignored);
	seclusion_come_back();
}

static void look_when_due(struct late_output *output, size_t coming)
{
	bool pressed = output->held.size + coming > output->held.capacity / 2;
	uint64_t now = clock_now();

	if (now < output->next_look)
		return;
	output->next_look = now + LOOK_PERIOD;
	late_output_place(output,
			  pressed || output->destination.ending ? URGENCY_SOON : URGENCY_NONE);
}

static int write_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct late_output *output = CONTAINER_OF(sink, struct late_output, destination.chunks);
	struct builder *held = &output->held;

	/*
	 * A keeper attaches only between batches. It has already noted this chunk's sample count in
	 * its ring's state, and attaching resets that.
	 */
	if (!output->target && !output->keeper)
		look_when_due(output, chunk.size);
	if (output->target) {
		output->target->ending = output->destination.ending;
		if (pass_on(output, output->target, chunk, err) == 0)
			return 0;
		if (!output->target->armored || output->file.regular || err->number != EIO)
			return -1;
		/* A getty has hung the port up. It can be opened again. */
		close_file(&output->file, false);
		output->target = NULL;
	}
	if (held->size + chunk.size + (output->destination.ending ? 0 : ENDING_RESERVE) >
	    held->capacity)
		return fail_errno(err, EFBIG, "the memory is full");
	builder_put(held, chunk.data, chunk.size);
	output->crowded = held->size > held->capacity - max_u64(held->capacity / 4, 96 * KIB);
	output->destination.withheld = !output->crowded;
	return 0;
}

static void checkpoint(struct destination *destination)
{
	struct destination *target =
		CONTAINER_OF(destination, struct late_output, destination)->target;

	if (target && target->checkpoint)
		target->checkpoint(target);
}

static int idle(struct destination *destination, struct error *err)
{
	struct late_output *output = CONTAINER_OF(destination, struct late_output, destination);

	look_when_due(output, 0);
	return output->target ? output->target->idle(output->target, err) : 1;
}

void late_output_start(struct late_output *output, void *memory, size_t size)
{
	output->destination.chunks.write = write_chunk;
	output->destination.checkpoint = checkpoint;
	output->destination.idle = idle;
	output->destination.withheld = true;
	output->held = builder_over(memory, size);
}

int late_output_close(struct late_output *output, struct error *err)
{
	output->file.ever_synced = true;
	return output->keeper ? 0 : file_destination_close(&output->file, err);
}
