#include "device/features/scrub/code_map.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/sort.h"
#include "format/task_records.h"

#define SPACE_SHIFT 48
#define SPACE_COUNT 65536
#define HAS_EXITED SPACE_COUNT

void code_map_start(struct code_map *map, void *memory, size_t size)
{
	map->capacity = size / CODE_MAP_ENTRY_SIZE;
	map->ranges = memory;
	map->processes = (uint64_t *)(map->ranges + map->capacity);
}

/* The process's place in the table, or the place that it would get. */
static size_t find_process(const struct code_map *map, uint32_t pid, bool *found)
{
	size_t at = count_up_to(map->processes, map->process_count, sizeof(uint64_t),
				(uint64_t)pid << 32 | UINT32_MAX);

	*found = at && map->processes[at - 1] >> 32 == pid;
	return at - *found;
}

/* Spaces are named by the pid that began them. Two with one name only make each other larger. */
uint64_t code_map_space(const struct code_map *map, uint32_t pid)
{
	bool found;
	size_t at = find_process(map, pid, &found);

	return (found ? map->processes[at] : pid) << SPACE_SHIFT;
}

/* A process can outlive its first thread. */
static void drop_exited(struct code_map *map)
{
	uint8_t in_use[SPACE_COUNT / 8] = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < map->process_count; i++) {
		uint64_t process = map->processes[i];

		if (process & HAS_EXITED && kill((int)(process >> 32), 0) < 0 && errno == ESRCH)
			continue;
		map->processes[kept++] = process;
		in_use[(uint16_t)process / 8] |= (uint8_t)(1 << process % 8);
	}
	map->process_count = kept;
	kept = 0;
	for (size_t i = 0; i < map->range_count; i++) {
		unsigned space = (unsigned)(map->ranges[i].first >> SPACE_SHIFT);

		if (in_use[space / 8] >> space % 8 & 1)
			map->ranges[kept++] = map->ranges[i];
	}
	map->range_count = kept;
	map->has_exits = false;
}

static bool is_full(const struct code_map *map)
{
	return map->range_count == map->capacity || map->process_count == map->capacity;
}

static void set_process(struct code_map *map, uint32_t pid, uint64_t space, unsigned exited)
{
	bool found;
	size_t at = find_process(map, pid, &found);
	uint64_t *process = &map->processes[at];

	if (!found)
		memmove(process + 1, process, (map->process_count++ - at) * sizeof(*process));
	*process = (uint64_t)pid << 32 | exited | space >> SPACE_SHIFT;
}

static void add_range(struct code_map *map, uint64_t space, uint64_t start, uint64_t last)
{
	struct code_range range = { space | start >> CODE_PAGE_BITS,
				    (space | last >> CODE_PAGE_BITS) + 1 };
	struct code_range *ranges = map->ranges;
	size_t end = count_up_to(ranges, map->range_count, sizeof(range), range.end);
	size_t at = end;

	for (; at && ranges[at - 1].end >= range.first; at--)
		range = (struct code_range){ min_u64(range.first, ranges[at - 1].first),
					     max_u64(range.end, ranges[at - 1].end) };
	memmove(ranges + at + 1, ranges + end, (map->range_count - end) * sizeof(range));
	map->range_count += at + 1 - end;
	ranges[at] = range;
	for (size_t i = 0;
	     i < CODE_AREA_COUNT && (start >> CODE_AREA_BITS) + i <= last >> CODE_AREA_BITS; i++)
		map->areas[((start >> CODE_AREA_BITS) + i) % CODE_AREA_COUNT] = 1;
}

void code_map_see(struct code_map *map, const struct perf_event_header *record)
{
	/* All four kinds start with the pid. */
	struct cursor body = record_body(record);
	uint32_t pid = cursor_u32(&body);
	uint64_t space = code_map_space(map, pid);
	struct mmap_record mapping = { 0 };
	struct task_record task;
	unsigned exited = 0;

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		if (!task_record_parse(record, &task) || task.tid != pid)
			return;
		if (record->type == PERF_RECORD_EXIT)
			exited = HAS_EXITED;
		else if (!task.existing)
			space = code_map_space(map, task.parent_pid);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		space = (uint64_t)pid << SPACE_SHIFT;
	} else if (record->type != PERF_RECORD_MMAP2 || !mmap_record_parse(record, &mapping) ||
		   !(mapping.protection & PROT_EXEC) || mapping.start >> 59) {
		return;
	}
	map->has_exits |= exited != 0;
	if (is_full(map) && map->has_exits)
		drop_exited(map);
	map->overflowed |= is_full(map);
	if (map->process_count < map->capacity)
		set_process(map, pid, space, exited);
	if (mapping.size && map->range_count < map->capacity)
		add_range(map, space, mapping.start, mapping.start + mapping.size - 1);
}

bool code_map_search(const struct code_map *map, uint64_t key)
{
	size_t at = count_up_to(map->ranges, map->range_count, sizeof(*map->ranges), key);

	return at && key < map->ranges[at - 1].end;
}
