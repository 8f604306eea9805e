#include "device/features/sieve/code_map.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/sort.h"

#define SPACE_SHIFT 48
#define SPACE_COUNT 65536U
#define HAS_EXITED SPACE_COUNT
#define IS_WHOLE (2 * SPACE_COUNT)

/*
 * The widest gaps that are joined, in pages. Whatever points into one passes for code. Below 4 GiB
 * that could be a number or text, and above it is only ever a pointer.
 */
#define WIDEST_LOW_GAP 256
#define WIDEST_GAP (1U << 20)

void code_map_start(struct code_map *map, void *memory, size_t size)
{
	map->capacity = size / CODE_MAP_ENTRY_SIZE;
	map->ranges = memory;
	map->processes = (uint64_t *)(map->ranges + 2 * map->capacity);
}

/* The process's place in the table, or the place that it would get. */
static size_t find_process(const struct code_map *map, uint32_t pid, bool *found)
{
	size_t at = count_up_to(map->processes, map->process_count, sizeof(uint64_t),
				(uint64_t)pid << 32 | UINT32_MAX);

	*found = at && map->processes[at - 1] >> 32 == pid;
	return at - *found;
}

/* Flags and space. Spaces are named by the pid that began them: two with one name are one. */
static uint32_t state_of(const struct code_map *map, uint32_t pid)
{
	bool found;
	size_t at = find_process(map, pid, &found);

	return found ? (uint32_t)map->processes[at] : pid % SPACE_COUNT;
}

struct code_space code_map_space(const struct code_map *map, uint32_t pid)
{
	uint32_t state = state_of(map, pid);

	return (struct code_space){ (uint64_t)state << SPACE_SHIFT,
				    map->generations[state % CODE_GENERATIONS], state & IS_WHOLE };
}

/*
 * Drops the processes that are gone, the ranges that only they had, and gaps of up to `gap` pages.
 * Unless `spared` is NULL, half of the processes go too, but not that one.
 */
static void sweep(struct code_map *map, uint32_t gap, const uint32_t *spared)
{
	uint8_t in_use[SPACE_COUNT / 8] = { 0 };
	struct code_range *end = map->ranges;
	size_t kept = 0, others = 0;

	for (size_t i = 0; i < map->process_count; i++) {
		uint32_t pid = (uint32_t)(map->processes[i] >> 32);
		uint32_t state = (uint32_t)map->processes[i];

		/* A process can outlive its first thread. */
		if ((!gap && state & HAS_EXITED && kill((int)pid, 0) < 0 && errno == ESRCH) ||
		    (spared && pid != *spared && ++others % 2))
			continue;
		map->processes[kept++] = map->processes[i];
		in_use[state % SPACE_COUNT / 8] |= (uint8_t)(1 << state % 8);
	}
	map->process_count = kept;
	for (size_t i = 0; i < map->range_count; i++) {
		const struct code_range range = map->ranges[i];
		unsigned space = (unsigned)(range.first >> SPACE_SHIFT);
		bool is_low = range.first % bit(SPACE_SHIFT) < 4 * GIB >> CODE_PAGE_BITS;

		if (!(in_use[space / 8] >> space % 8 & 1))
			continue;
		if (end > map->ranges &&
		    range.first - end[-1].end <=
			    (is_low && gap > WIDEST_LOW_GAP ? WIDEST_LOW_GAP : gap))
			end[-1].end = range.end;
		else
			*end++ = range;
	}
	map->range_count = (size_t)(end - map->ranges);
}

/* It frees an eighth of both tables, so that the time that it takes is spread over many records. */
static void make_room(struct code_map *map, uint32_t pid)
{
	size_t most = map->capacity - 1 - map->capacity / 8;

	if (map->process_count < map->capacity && map->range_count < 2 * map->capacity)
		return;
	sweep(map, 0, NULL);
	for (uint32_t gap = 1; gap <= WIDEST_GAP && map->range_count > 2 * most; gap *= 4)
		sweep(map, gap, NULL);
	while (map->process_count > 1 && (map->process_count > most || map->range_count > 2 * most))
		sweep(map, 0, &pid);
}

/* Keeps the bits of the process's state that are in `kept`, and adds others. */
static uint32_t set_state(struct code_map *map, uint32_t pid, uint32_t kept, uint32_t added)
{
	uint32_t state = (state_of(map, pid) & kept) | added;
	bool found;
	uint64_t *process = &map->processes[find_process(map, pid, &found)];

	if (!found)
		memmove(process + 1, process,
			(size_t)(map->processes + map->process_count++ - process) *
				sizeof(*process));
	*process = (uint64_t)pid << 32 | state;
	make_room(map, pid);
	return state;
}

void code_map_trust(struct code_map *map, uint32_t pid)
{
	set_state(map, pid, UINT32_MAX, IS_WHOLE);
}

void code_map_doubt(struct code_map *map)
{
	for (size_t i = 0; i < map->process_count; i++)
		map->processes[i] &= ~(uint64_t)IS_WHOLE;
}

/* Returns whether any had no code before. */
static bool mark_areas(struct code_map *map, uint64_t start, uint64_t last)
{
	size_t more = min_u64((last >> SIEVE_AREA_BITS) - (start >> SIEVE_AREA_BITS), SIEVE_AREAS);
	bool any = false;

	for (size_t i = 0; i <= more; i++) {
		uint8_t *area = &map->areas[(sieve_area(start) + i) % SIEVE_AREAS];

		any |= !*area;
		*area = 1;
	}
	return any;
}

void code_map_add(struct code_map *map, const struct mmap_record *mapping)
{
	if (!(mapping->protection & PROT_EXEC) || !mapping->size || mapping->start >> 59)
		return;

	uint32_t state = set_state(map, mapping->pid, UINT32_MAX, 0);
	uint64_t space = (uint64_t)state << SPACE_SHIFT, last = mapping->start + mapping->size - 1;
	struct code_range range = { space | mapping->start >> CODE_PAGE_BITS,
				    (space | last >> CODE_PAGE_BITS) + 1 };
	struct code_range *ranges = map->ranges;
	size_t end = count_up_to(ranges, map->range_count, sizeof(range), range.end);
	size_t at = end;

	if (map->range_count == 2 * map->capacity)
		return;
	/* A JIT compiler maps the same pages over and over. */
	if (!mark_areas(map, mapping->start, last) && at && ranges[at - 1].first <= range.first &&
	    ranges[at - 1].end >= range.end)
		return;
	for (; at && ranges[at - 1].end >= range.first; at--)
		range = (struct code_range){ min_u64(range.first, ranges[at - 1].first),
					     max_u64(range.end, ranges[at - 1].end) };
	memmove(ranges + at + 1, ranges + end, (map->range_count - end) * sizeof(range));
	map->range_count += at + 1 - end;
	ranges[at] = range;
	map->generations[state % CODE_GENERATIONS] = ++map->clock;
}

void code_map_see(struct code_map *map, const struct perf_event_header *record)
{
	struct mmap_record mapping;
	struct task_record task;
	struct comm_record comm;

	if (record->type == PERF_RECORD_MMAP2 && mmap_record_parse(record, &mapping)) {
		code_map_add(map, &mapping);
	} else if (record->type == PERF_RECORD_COMM && comm_record_parse(record, &comm)) {
		if (comm.exec)
			set_state(map, comm.pid, 0, comm.pid % SPACE_COUNT | IS_WHOLE);
	} else if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
		   task_record_parse(record, &task) && task.tid == task.pid && !task.existing) {
		if (record->type == PERF_RECORD_EXIT)
			set_state(map, task.pid, UINT32_MAX, HAS_EXITED);
		else
			set_state(map, task.pid, 0, state_of(map, task.parent_pid) & ~HAS_EXITED);
	}
}

const struct code_range *code_map_find(const struct code_map *map, uint64_t space_key,
				       uint64_t address)
{
	uint64_t key = space_key | address >> CODE_PAGE_BITS;
	size_t at = count_up_to(map->ranges, map->range_count, sizeof(*map->ranges), key);

	return at && key < map->ranges[at - 1].end && !(address >> 60) ? &map->ranges[at - 1]
								       : NULL;
}
