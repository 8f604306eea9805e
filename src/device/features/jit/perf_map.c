#include "device/features/jit/perf_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "device/kernel/procfs.h"
#include "format/jit_line.h"

#define LONGEST_LINE 8192
#define TAIL_SIZE 256

void perf_map_open(struct perf_map *map, int pid, uint64_t since)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;

	*map = (struct perf_map){ .pid = pid,
				  .inner_pid = proc_status_number(pid, "NSpid:"),
				  .owner = proc_status_number(pid, "Uid:"),
				  .folder =
					  openat(procfs(), proc_path(pid, "root/tmp").text, flags),
				  .fd = -1,
				  .looked = max_u64(since, 1) };
	if (map->folder < 0)
		map->folder = open("/tmp", flags);
	if (map->inner_pid <= 0)
		map->inner_pid = pid;
}

/* Anybody can write to /tmp, so a link, a FIFO or a stranger's file is passed over. */
static void open_file(struct perf_map *map)
{
	struct stat status;
	char name[32];

	text_format(name, sizeof(name), "perf-%d.map", map->inner_pid);
	if (fstatat(map->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(status.st_mode) &&
	    (map->owner < 0 || !status.st_uid || status.st_uid == (uid_t)map->owner ||
	     status.st_uid == (uid_t)proc_status_number(map->pid, "Uid:")))
		map->fd = openat(map->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	perf_map_rewind(map);
}

static uint64_t hash_tail(const struct perf_map *map)
{
	uint8_t tail[TAIL_SIZE];
	size_t size = min_u64(map->offset, sizeof(tail));

	return file_read_at(map->fd, tail, size, map->offset - size) == (ssize_t)size
		       ? hash_bytes(tail, size)
		       : 0;
}

static void put_lines(struct perf_map *map, const struct perf_map_look *look, uint64_t time)
{
	char text[LONGEST_LINE + 1];
	struct error ignored;

	while (map->offset < map->size) {
		ssize_t size = file_read_at(
			map->fd, text, min_u64(LONGEST_LINE, map->size - map->offset), map->offset);

		if (size <= 0)
			return;

		char *line = text, *newline = memrchr(text, '\n', (size_t)size);
		char *end = newline ? newline + 1 : text + size;

		if (!newline && size < LONGEST_LINE && !look->last)
			return;
		map->offset += (size_t)(end - text);
		for (*end = '\0'; line < end; line = newline + 1) {
			*(newline = strchrnul(line, '\n')) = '\0';

			struct name_record name = { .time = time, .pid = (uint32_t)map->pid };

			if (jit_line_parse(line, &name))
				sink_put(look->turn->sink,
					 name_record_build(look->turn->buffer, &name), &ignored);
		}
	}
}

/* Returns false if there is no room for what is new. */
static bool read_changes(struct perf_map *map, const struct perf_map_look *look,
			 const struct stat *status)
{
	uint64_t modified = clock_of(status->st_mtim);
	uint64_t age = clock_read(CLOCK_REALTIME) - modified;

	if (modified == map->modified && (uint64_t)status->st_size == map->size && !look->last)
		return true;
	if (map->offset && hash_tail(map) != map->tail_hash)
		perf_map_rewind(map);
	map->modified = modified;
	map->size = (uint64_t)status->st_size;

	/* Names shrink to well under half, and the samples must have room too. */
	bool fits = map->size - map->offset < look->room;

	/* The file knows better than its reader when it was last written to. */
	if (fits)
		put_lines(map, look, max_u64(look->now - min_u64(age, look->now), map->looked));
	map->tail_hash = hash_tail(map);
	return fits;
}

bool perf_map_read(struct perf_map *map, const struct perf_map_look *look)
{
	struct stat status;
	bool fits = true;

	/* The second pass is for a file that has taken the place of the first. */
	for (int pass = 0; pass < 2; pass++) {
		if (map->fd < 0)
			open_file(map);
		if (map->fd < 0 || fstat(map->fd, &status) < 0)
			break;
		fits &= read_changes(map, look, &status);
		if (status.st_nlink)
			break;
		close(map->fd);
		map->fd = -1;
	}
	map->looked = look->now;
	return fits;
}

void perf_map_close(struct perf_map *map)
{
	close(map->fd);
	close(map->folder);
}
