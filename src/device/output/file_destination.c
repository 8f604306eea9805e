#include "device/output/file_destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/storage.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "device/kernel/signals.h"

#define SYNC_PERIOD SECOND

/* How long a reader may take nothing once the recording is to end. A piece needs 4.3 s at 9600
 * baud. */
#define READER_PATIENCE_MS 5000
#define READER_POLL_MS 250
/* What is left to the device: 2% of its file system within these bounds, and this much RAM. */
#define LEAST_SPARE_SPACE (32 * KIB)
#define MOST_SPARE_SPACE (16 * MIB)
#define SPARE_MEMORY (2 * MIB)

static uint64_t available_memory(void)
{
	char text[256];
	const char *line;

	if (!file_read_text(procfs(), "meminfo", text, sizeof(text)) ||
	    !(line = strstr(text, "MemAvailable:")))
		return UINT64_MAX;
	return strtoull(strchr(line, ':') + 1, NULL, 10) * KIB;
}

static bool leaves_enough_space(int fd, size_t size)
{
	struct statfs space;

	if (fstatfs(fd, &space) < 0)
		return true;

	uint64_t total = (uint64_t)space.f_blocks * (uint64_t)space.f_bsize;
	uint64_t spare = min_u64(max_u64(total / 50, LEAST_SPARE_SPACE), MOST_SPARE_SPACE);
	bool in_memory = space.f_type == TMPFS_MAGIC || (uint32_t)space.f_type == RAMFS_MAGIC;

	if (in_memory && available_memory() < SPARE_MEMORY + size)
		return false;
	return !total || (uint64_t)space.f_bavail * (uint64_t)space.f_bsize >= spare + size;
}

static int fail_to_write(const struct file_destination *file, int number, struct error *err)
{
	return fail_errno(err, number, "cannot write %s\n%s", file->path,
			  number == ENOSPC   ? "free some space, or choose another place with -o"
			  : number == EMFILE ? "raise the limit: ulimit -n"
					     : "choose another place with -o");
}

/* It is tried once: a recording that ended for want of its name must not replace another. */
static int commit_if_asked(struct file_destination *file, struct error *err)
{
	return atomic_exchange(&file->commit_asked, false) ? file_destination_commit(file, err) : 0;
}

bool destination_is_to_end(const struct destination *destination)
{
	uint64_t deadline = shared_number_get(&destination->deadline);

	return signals_stop_came() || (deadline && clock_now() >= deadline);
}

/*
 * A reader may stall for as long as it likes, until a signal or --duration ends the recording. A
 * piece of PIPE_BUF never blocks after poll() has found room.
 */
static int write_to_reader(struct file_destination *file, struct bytes chunk, struct error *err)
{
	while (chunk.size && file->stalled_ms < READER_PATIENCE_MS) {
		size_t size = min_size(chunk.size, PIPE_BUF);

		if (poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1,
			 READER_POLL_MS) == 0) {
			file->stalled_ms +=
				destination_is_to_end(&file->destination) ? READER_POLL_MS : 0;
			continue;
		}
		if (!file_write_all(file->fd, chunk.data, size))
			return fail_to_write(file, errno, err);
		file->stalled_ms = 0;
		chunk = (struct bytes){ chunk.data + size, chunk.size - size };
	}
	if (!chunk.size)
		return 0;
	return fail(err,
		    "gave up waiting for the output's reader, which took nothing for %d s\n"
		    "the recording is cut there; start the reader sooner, or record to a file",
		    READER_PATIENCE_MS / 1000);
}

static int write_chunk(struct chunk_sink *sink, struct bytes chunk, struct error *err)
{
	struct file_destination *file =
		CONTAINER_OF(sink, struct file_destination, destination.chunks);

	if (commit_if_asked(file, err) < 0)
		return -1;
	if (file->destination.live)
		return write_to_reader(file, chunk, err);
	if (file->regular && !file->destination.ending &&
	    !leaves_enough_space(file->fd, chunk.size))
		return fail_to_write(file, ENOSPC, err);
	if (!file_write_all(file->fd, chunk.data, chunk.size)) {
		int number = errno;

		/* Half a chunk would hide the last one, which says what was lost. */
		if (file->regular && ftruncate(file->fd, (off_t)file->size) == 0)
			lseek(file->fd, (off_t)file->size, SEEK_SET);
		return fail_to_write(file, number, err);
	}
	file->size += chunk.size;
	file->dirty = true;
	return 0;
}

/* A pipe or a terminal cannot be synced, and says so with EINVAL. */
static int sync_now(struct file_destination *file, struct error *err)
{
	if (!file->ever_synced)
		storage_settle_names(file->fd);

	int number = fdatasync(file->fd) < 0 ? errno : 0;

	file->dirty = false;
	file->ever_synced = true;
	file->synced_at = clock_now();
	return number && number != EINVAL && number != EROFS ? fail_to_write(file, number, err) : 0;
}

static int sync_when_due(struct destination *destination, struct error *err)
{
	struct file_destination *file =
		CONTAINER_OF(destination, struct file_destination, destination);

	if (commit_if_asked(file, err) < 0)
		return -1;
	if (file->dirty && clock_now() - file->synced_at >= SYNC_PERIOD)
		return sync_now(file, err);
	return file->dirty;
}

bool path_is_standard_output(const char *path)
{
	return text_equal(path, "-") || text_equal(path, "/dev/stdout");
}

static bool in_shared_folder(const struct file_destination *file)
{
	char folder[PATH_SIZE];
	struct stat status;

	text_format(folder, sizeof(folder), "%.*s.", (int)(text_base_name(file->path) - file->path),
		    file->path);
	return fstatat(file->directory, folder, &status, 0) == 0 &&
	       (status.st_mode & (S_IWOTH | S_IWGRP));
}

/*
 * Whether the path is to be opened as it is, as a device or a pipe is. Anything else is replaced,
 * so a symbolic link or a FIFO that someone planted in a shared folder gets nothing.
 */
static bool is_written_in_place(const struct file_destination *file)
{
	struct stat status;

	if (fstatat(file->directory, file->path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    S_ISREG(status.st_mode))
		return false;
	if (S_ISDIR(status.st_mode))
		return true;
	if (in_shared_folder(file) && (S_ISLNK(status.st_mode) || status.st_uid != geteuid()))
		return false;
	if (text_after(file->path, "/dev/") || text_after(file->path, "/proc/"))
		return true;
	return fstatat(file->directory, file->path, &status, 0) == 0 && !S_ISREG(status.st_mode);
}

static int check_not_in_use(const struct file_destination *file, struct error *err)
{
	int fd = file_open_regular(file->directory, file->path);
	bool in_use = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	if (!in_use)
		return 0;
	return fail(err, "another recorder is writing %s\nstop it, or choose another name with -o",
		    file->path);
}

static int create_provisional(struct file_destination *file, struct error *err)
{
	const char *name = text_base_name(file->path);

	if (check_not_in_use(file, err) < 0)
		return -1;
	if (!*name)
		return fail_to_write(file, ENOENT, err);
	text_format(file->provisional_path, sizeof(file->provisional_path), "%.*s.perflet-%d-%x",
		    (int)(name - file->path), file->path, getpid(), (unsigned)clock_now());
	file->fd = openat(file->directory, file->provisional_path,
			  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file->fd < 0)
		return fail_to_write(file, errno, err);
	file->provisional = true;
	flock(file->fd, LOCK_EX | LOCK_NB);
	return leaves_enough_space(file->fd, 16 * KIB) ? 0 : fail_to_write(file, ENOSPC, err);
}

static int open_path(struct file_destination *file, struct error *err)
{
	if (path_is_standard_output(file->path)) {
		file->path = "standard output";
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (is_written_in_place(file)) {
		file->fd = openat(file->directory, file->path,
				  O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	} else {
		return create_provisional(file, err);
	}
	return file->fd < 0 ? fail_to_write(file, errno, err) : 0;
}

int file_destination_open(struct file_destination *file, int directory, const char *path, bool text,
			  struct error *err)
{
	struct stat status = { 0 };
	struct rlimit limit;
	struct error ignored;

	*file = (struct file_destination){
		.destination = { .chunks.write = write_chunk,
				 .idle = sync_when_due,
				 .armored = text },
		.directory = directory,
		.path = path,
		.fd = -1,
		.synced_at = clock_now(),
	};
	if (open_path(file, err) < 0 ||
	    (!text && isatty(file->fd) &&
	     fail_usage(err,
			"%s is a terminal, and a recording is binary\n"
			"redirect it, or add --armor to send it as text",
			file->path) < 0)) {
		file_destination_close(file, &ignored);
		return -1;
	}
	fstat(file->fd, &status);
	file->regular = S_ISREG(status.st_mode);
	file->size = file->regular ? (uint64_t)status.st_size : 0;
	file->destination.live = !file->regular && !S_ISBLK(status.st_mode);
	if (file->regular && prlimit(0, RLIMIT_FSIZE, NULL, &limit) == 0 &&
	    limit.rlim_cur != RLIM_INFINITY)
		file->destination.size_limit = max_u64(limit.rlim_cur, 1);
	return 0;
}

int file_destination_commit(struct file_destination *file, struct error *err)
{
	char old[PATH_SIZE];

	if (!file->provisional)
		return 0;
	text_format(old, sizeof(old), "%s.old", file->path);
	if (check_not_in_use(file, err) < 0)
		return -1;
	if (renameat(file->directory, file->path, file->directory, old) < 0 && errno != ENOENT)
		return fail_errno(err, errno,
				  "cannot keep the earlier %s as %s\n"
				  "choose another name with -o",
				  file->path, old);
	if (renameat(file->directory, file->provisional_path, file->directory, file->path) < 0)
		return fail_to_write(file, errno, err);
	file->provisional = false;
	return 0;
}

int file_destination_close(struct file_destination *file, struct error *err)
{
	int status = 0;

	if (file->provisional)
		unlinkat(file->directory, file->provisional_path, 0);
	else if (file->dirty && file->ever_synced) /* a run of under a second is not made to wait */
		status = sync_now(file, err);
	if (file->fd >= 0 && close(file->fd) < 0 && status == 0)
		status = fail_to_write(file, errno, err);
	file->provisional = file->dirty = false;
	file->fd = -1;
	return status;
}
