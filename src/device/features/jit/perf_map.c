#include "device/features/jit/perf_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "device/kernel/mapped_file.h"
#include "device/kernel/procfs.h"
#include "format/jit_dump.h"
#include "format/jit_line.h"

#define LONGEST_LINE JIT_LONGEST_NAME
#define USUAL_LINE 256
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
static bool is_trusted(const struct perf_map *map, const struct stat *status)
{
	return S_ISREG(status->st_mode) &&
	       (map->owner < 0 || !status->st_uid || status->st_uid == (uid_t)map->owner ||
		status->st_uid == (uid_t)proc_status_number(map->pid, "Uid:"));
}

static void open_file(struct perf_map *map)
{
	struct stat status;
	char name[32];

	text_format(name, sizeof(name), "perf-%d.map", map->inner_pid);
	if (fstatat(map->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    is_trusted(map, &status))
		map->fd = openat(map->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	map->offset = map->size = 0;
}

void perf_map_take_dump(struct perf_map *map, const struct mmap_record *mapping)
{
	struct stat status;

	if (fstat(map->fd, &status) == 0 && status.st_ino == mapping->file.inode)
		return;

	int fd = mapped_file_open(mapping);

	if (fstat(fd, &status) < 0 || !is_trusted(map, &status)) {
		close(fd);
		return;
	}
	perf_map_drop_file(map);
	map->fd = fd;
	map->size = 0;
	map->is_dump = true;
}

struct map_span perf_map_span(const struct perf_map *map, uint64_t from, uint64_t to, uint64_t time)
{
	return (struct map_span){ map->fd, from, to, time, false, map->is_dump, map->shift };
}

static uint64_t hash_tail(const struct perf_map *map)
{
	uint8_t tail[TAIL_SIZE];
	size_t size = min_u64(map->offset, sizeof(tail));

	return file_read_at(map->fd, tail, size, map->offset - size) == (ssize_t)size
		       ? hash_bytes(tail, size)
		       : 0;
}

bool perf_map_look(struct perf_map *map, uint64_t now, bool is_final, struct map_span *unread)
{
	uint64_t earliest = map->looked;
	struct stat status;

	map->looked = now;
	map->shift = now - clock_now();
	if (map->fd < 0)
		open_file(map);
	if (map->fd < 0 || fstat(map->fd, &status) < 0)
		return false;

	uint64_t modified = clock_of(status.st_mtim);
	uint64_t age = clock_read(CLOCK_REALTIME) - modified;

	if (modified == map->modified && (uint64_t)status.st_size == map->size && !is_final)
		return false;
	if (map->offset && hash_tail(map) != map->tail_hash)
		map->offset = 0;
	map->modified = modified;
	map->size = (uint64_t)status.st_size;
	/* The file knows better than its reader when it was last written to. */
	*unread = perf_map_span(map, map->offset, map->size,
				max_u64(now - min_u64(age, now), earliest));
	unread->is_final = is_final;
	return map->offset < map->size;
}

void perf_map_mark_read(struct perf_map *map, uint64_t offset)
{
	map->offset = offset;
	map->tail_hash = hash_tail(map);
}

bool perf_map_is_replaced(const struct perf_map *map)
{
	struct stat status;

	return fstat(map->fd, &status) == 0 && !status.st_nlink;
}

void perf_map_drop_file(struct perf_map *map)
{
	close(map->fd);
	map->fd = -1;
	map->is_dump = false;
	map->offset = 0;
}

/* A record on another clock than CLOCK_MONOTONIC is dated as a line is, by the file. */
static uint64_t visit_dump(const struct map_span *span, map_line_visitor *visit, void *context)
{
	struct name_record name;
	struct jit_dump dump;

	if (!jit_dump_open(&dump, span->fd, span->from))
		return span->from;
	while (jit_dump_next(&dump, span->to, &name)) {
		bool is_dated = name.time && !dump.counts_cycles && name.time <= clock_now();

		name.time = is_dated ? name.time + span->shift : span->time;
		if (!visit(context, &name, dump.place))
			return dump.place;
	}
	return dump.offset;
}

uint64_t map_span_visit(const struct map_span *span, map_line_visitor *visit, void *context)
{
	char text[LONGEST_LINE + 1];
	uint64_t offset = span->from;

	if (span->is_dump)
		return visit_dump(span, visit, context);
	/* The first read is short, since a visitor may want one line alone. */
	for (size_t most = USUAL_LINE; offset < span->to; most = LONGEST_LINE) {
		ssize_t size =
			file_read_at(span->fd, text, min_u64(most, span->to - offset), offset);

		if (size <= 0)
			break;

		char *line = text, *newline = memrchr(text, '\n', (size_t)size);
		char *end = newline ? newline + 1 : text + size;

		if (!newline && most == USUAL_LINE)
			continue;
		if (!newline && size < LONGEST_LINE && !span->is_final)
			break;
		for (*end = '\0'; line < end; line = newline + 1) {
			struct name_record name = { .time = span->time };
			uint64_t place = offset + (size_t)(line - text);

			*(newline = strchrnul(line, '\n')) = '\0';
			if (jit_line_parse(line, &name) && !visit(context, &name, place))
				return place;
		}
		offset += (size_t)(end - text);
	}
	return offset;
}

void perf_map_close(struct perf_map *map)
{
	close(map->fd);
	close(map->folder);
}
