#include "device/modes/keep/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/storage.h"
#include "base/text.h"
#include "device/kernel/names.h"
#include "device/kernel/procfs.h"
#include "device/kernel/tracefs.h"
#include "device/modes/keep/space.h"

#define OWN_FILES "id attr state counters instance boot error messages ring ring.new spare pid"
#define ID_BITS 53 /* exact in any JSON reader */

const char *kept_root(void)
{
	const char *root = getenv("PERFLET_RUN_DIR");

	return root && *root ? root : "/run/perflet";
}

bool kept_name_is_valid(const char *name)
{
	size_t length = 0;

	for (char letter; (letter = name[length]); length++) {
		if (!isalnum((unsigned char)letter) && !strchr(length ? "_-." : "_", letter))
			return false;
	}
	return length && length <= KEPT_NAME_LIMIT;
}

static int fail_at(const struct kept *kept, const char *verb, const char *file, struct error *err)
{
	return fail_errno(err, errno, "cannot %s %s/%s/%s\n%s", verb, kept_root(), kept->name, file,
			  errno == EACCES || errno == EROFS
				  ? "run as its owner, who can chmod it; or set PERFLET_RUN_DIR to "
				    "a folder of yours"
				  : "`perflet keep list` shows the kept events");
}

static int open_file(const struct kept *kept, const char *file, int flags, mode_t mode)
{
	return openat(kept->folder, file, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);
}

static int open_folder(struct kept *kept, const char *name, bool make, struct error *err)
{
	char path[PATH_SIZE];

	*kept = (struct kept){ .name = name, .folder = -1, .lock = -1, .ring.fd = -1 };
	if (!kept_name_is_valid(name))
		return fail_usage(err,
				  "'%.80s' cannot name a kept event\n"
				  "use up to %d letters, digits, '_', '-' and '.'",
				  name, KEPT_NAME_LIMIT);
	text_format(path, sizeof(path), "%s/%s", kept_root(), name);
	if (make && !file_make_folders(path, 0755))
		return fail_at(kept, "make", "", err);
	kept->folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (kept->folder < 0 && errno == ENOENT)
		return fail(err, "no kept event '%s' in %s\n`perflet keep list` shows them", name,
			    kept_root());
	return kept->folder < 0 ? fail_at(kept, "open", "", err) : 0;
}

int kept_open(struct kept *kept, const char *name, struct error *err)
{
	if (open_folder(kept, name, false, err) < 0)
		return -1;
	kept->lock = open_file(kept, "pid", O_RDONLY, 0);
	return 0;
}

int kept_lock(struct kept *kept, bool wait, struct error *err)
{
	struct flock all = { .l_type = F_WRLCK };

	close(kept->lock);
	kept->lock = open_file(kept, "pid", O_RDWR | O_CREAT, 0644);
	if (kept->lock < 0 || fcntl(kept->lock, wait ? F_SETLKW : F_SETLK, &all) < 0)
		return fail_at(kept, "lock", "pid", err);
	return 0;
}

int kept_claim(struct kept *kept, const char *name, struct error *err)
{
	char instance[KEPT_INSTANCE_SIZE];
	struct stat status;

	if (open_folder(kept, name, true, err) < 0)
		return -1;
	/* Its owner could swap the files in it. */
	if (fstat(kept->folder, &status) == 0 && status.st_uid != geteuid()) {
		errno = EACCES;
		return fail_at(kept, "use", "", err);
	}

	int locked = kept_lock(kept, false, err);

	if (locked < 0 ? err->number != EAGAIN : !kept_in_kernel(kept, instance))
		return locked;
	return fail(err, "'%s' is running already\nend it first: perflet keep stop %s", name, name);
}

void kept_close(struct kept *kept)
{
	close(kept->ring.fd);
	close(kept->lock);
	close(kept->folder);
	kept->ring.fd = kept->lock = kept->folder = -1;
}

int kept_open_ring(struct kept *kept, int access, struct error *err)
{
	close(kept->ring.fd);

	int fd = access == O_RDONLY ? file_open_regular(kept->folder, "ring")
				    : open_file(kept, "ring", access, 0);

	kept->ring.fd = fd;
	if (fd < 0)
		return fail_at(kept, "open", "ring", err);
	if (kept_ring_open(&kept->ring, fd, err) == 0)
		return 0;
	error_prefix(err, "%s", kept->name);
	return -1;
}

void kept_put(const struct kept *kept, const char *file, const char *format, ...)
{
	/* Closing any descriptor of the locked file would give the lock up. */
	bool is_lock = text_equal(file, "pid");
	int fd = is_lock ? kept->lock : open_file(kept, file, O_WRONLY | O_CREAT, 0644);
	char text[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	ssize_t size;

	do
		size = pwrite(fd, text, strlen(text), 0);
	while (size < 0 &&
	       (errno == EINTR || (errno == ENOSPC && space_release_spare(kept->folder))));
	/* No text is better than an old one, and emptying a file takes no space. */
	(void)!ftruncate(fd, size < 0 ? 0 : size);
	if (!is_lock)
		close(fd);
}

void kept_put_counters(const struct kept *kept, const struct kept_counters *counters)
{
	const struct kept_ring *ring = &kept->ring;

	kept_put(kept, "counters",
		 "samples %" PRIu64 "\nlost %" PRIu64 "\nbytes %" PRIu64 "\nwraps %" PRIu64
		 "\ntriggers %" PRIu64 "\nsnapshots %" PRIu64 "\nnamed %" PRIu64
		 "\ndropped %" PRIu64 "\n",
		 ring->samples, counters->lost, ring->head, ring->head / ring->capacity,
		 counters->triggers, counters->snapshots, counters->named, counters->dropped);
}

uint64_t kept_counter(const struct kept *kept, const char *name)
{
	char text[256] = "";

	file_read_text(kept->folder, "counters", text, sizeof(text));
	return text_number_after(text, name);
}

int kept_open_messages(const struct kept *kept)
{
	return open_file(kept, "messages", O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static void put_attributes(const struct kept *kept, const struct event_list *events)
{
	int fd = open_file(kept, "attr", O_WRONLY | O_CREAT | O_TRUNC, 0644);
	char line[EVENT_NAME_SIZE + 256];

	for (size_t i = 0; i < events->count; i++) {
		const struct perf_event_attr *attr = &events->events[i].attr;

		if (events->events[i].roles == ROLE_TRACKING)
			continue;
		text_format(line, sizeof(line),
			    "%s\ttype=%u config=%" PRIu64 " sample_%s=%" PRIu64
			    " sample_type=%#" PRIx64
			    " sample_stack_user=%u exclude_user=%d exclude_kernel=%d\n",
			    events->events[i].name, attr->type, (uint64_t)attr->config,
			    attr->freq ? "freq" : "period", (uint64_t)attr->sample_period,
			    (uint64_t)attr->sample_type, attr->sample_stack_user,
			    attr->exclude_user, attr->exclude_kernel);
		file_write_all(fd, line, strlen(line));
	}
	fdatasync(fd);
	close(fd);
}

static void read_boot_id(char *out, size_t size)
{
	if (!file_read_text(procfs(), "sys/kernel/random/boot_id", out, size))
		*out = '\0';
}

/* A board without a clock or entropy still has the id before this one to tell them apart. */
static uint64_t new_id(const struct kept *kept)
{
	uint64_t id = hash_u64(kept->ring.id) ^ clock_read(CLOCK_REALTIME);

	return hash_u64(id ^ hash_bytes((const void *)getauxval(AT_RANDOM), 16)) >> (64 - ID_BITS);
}

static void delete_files(const struct kept *kept, bool everything, bool with_lock)
{
	struct folder_reader files;

	if (!folder_reader_open(&files, kept->folder, "."))
		return;
	for (const char *file; (file = folder_reader_next(&files));) {
		/* The last are snapshots that a killed keeper left unfinished. */
		if ((with_lock || !text_equal(file, "pid")) &&
		    (everything || names_find(OWN_FILES, file) >= 0 ||
		     text_after(file, ".perflet-")))
			unlinkat(kept->folder, file, 0);
	}
	folder_reader_close(&files);
}

int kept_create(struct kept *kept, const struct event_list *events, uint64_t size,
		const struct notifier *notifier, struct error *err)
{
	struct stat old = { .st_mode = 0600, .st_gid = (gid_t)-1 };
	uint64_t id = new_id(kept);
	struct error ignored;
	char boot[64];

	fstat(kept->ring.fd, &old);
	close(kept->ring.fd);
	delete_files(kept, false, false);

	int fd = kept->ring.fd = open_file(kept, "ring.new", O_RDWR | O_CREAT | O_EXCL, 0600);

	if (fd < 0)
		return fail_at(kept, "make", "ring", err);
	if (space_reserve(kept->folder, fd, (size_t)size, &kept->has_spare)
		    ? kept_ring_create(&kept->ring, fd, id, size, err)
		    : kept_ring_fail_to_write(err)) {
		kept_delete(kept, false, &ignored);
		return -1;
	}
	storage_warn_if_exposed(notifier, fd, kept_root());
	/* Whoever was allowed to read the last ring may read this one. */
	if (fchown(fd, (uid_t)-1, old.st_gid) == 0)
		fchmod(fd, old.st_mode & 0666);
	read_boot_id(boot, sizeof(boot));
	kept_put(kept, "boot", "%s\n", boot);
	kept_put(kept, "id", "%" PRIu64 "\n", id);
	kept_put(kept, "state", KEPT_RUNNING "\n");
	kept_put_counters(kept,
			  &(struct kept_counters){ .dropped = kept_counter(kept, "dropped") });
	put_attributes(kept, events);

	int id_file = open_file(kept, "id", O_RDONLY, 0);

	fsync(id_file);
	close(id_file);
	fsync(fd);
	if (renameat(kept->folder, "ring.new", kept->folder, "ring") < 0)
		return fail_at(kept, "make", "ring", err);
	storage_settle_names(fd);
	fsync(kept->folder);
	return 0;
}

int kept_append(struct kept *kept, struct bytes chunk, struct error *err)
{
	while (kept_ring_append(&kept->ring, chunk, err) < 0) {
		if (err->number != ENOSPC || !space_release_spare(kept->folder))
			return -1;
	}
	return 0;
}

int kept_delete(struct kept *kept, bool everything, struct error *err)
{
	char path[PATH_SIZE];

	delete_files(kept, everything, true);
	text_format(path, sizeof(path), "%s/%s", kept_root(), kept->name);
	return rmdir(path) < 0 && everything ? fail_at(kept, "remove", "", err) : 0;
}

bool kept_in_kernel(const struct kept *kept, char instance[KEPT_INSTANCE_SIZE])
{
	char then[64];
	char now[64];
	struct error ignored;

	read_boot_id(now, sizeof(now));
	if (!file_read_text(kept->folder, "instance", instance, KEPT_INSTANCE_SIZE) ||
	    !text_after(instance, KEPT_INSTANCES) ||
	    !file_read_text(kept->folder, "boot", then, sizeof(then)) || !text_equal(then, now))
		return false;

	int tracefs = tracefs_open(&ignored);
	bool gone = faccessat(tracefs, instance, F_OK, 0) < 0 && errno == ENOENT;

	close(tracefs);
	return !gone;
}

struct kept_holder kept_holder(const struct kept *kept)
{
	struct flock lock = { .l_type = F_RDLCK };

	if (fcntl(kept->lock, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return (struct kept_holder){ 0 };
	return (struct kept_holder){ true, lock.l_pid, (uint64_t)lock.l_start };
}

void kept_publish(const struct kept *kept, uint64_t written_to)
{
	fcntl(kept->lock, F_SETLK,
	      &(struct flock){ .l_type = F_UNLCK, .l_len = (off_t)written_to });
}
