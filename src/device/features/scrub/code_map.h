/* Where each process has code, in fixed tables. When they are full, those that exited make way. */
#ifndef DEVICE_FEATURES_SCRUB_CODE_MAP_H
#define DEVICE_FEATURES_SCRUB_CODE_MAP_H

#include "format/record.h"

#define CODE_PAGE_BITS 12
#define CODE_AREA_BITS 20
#define CODE_AREA_COUNT 16384

/* Keys of pages: a space in the top 16 bits, then a page's number. */
struct code_range {
	uint64_t first;
	uint64_t end;
};

/*
 * A process shares a space with its parent until it executes a program. Nothing leaves a space,
 * since the kernel does not tell of munmap(). Start with zeros and code_map_start().
 */
struct code_map {
	struct code_range *ranges; /* sorted, and apart from each other */
	uint64_t *processes;	   /* sorted: pid << 32 | has exited << 16 | space */
	size_t range_count;
	size_t process_count;
	size_t capacity; /* of each */
	bool has_exits;
	bool overflowed;
	uint8_t areas[CODE_AREA_COUNT]; /* 0 where no process ever had code */
};

#define CODE_MAP_ENTRY_SIZE (sizeof(struct code_range) + sizeof(uint64_t))

void code_map_start(struct code_map *map, void *memory, size_t size);

/* Follows mappings, forks, executions and exits. */
void code_map_see(struct code_map *map, const struct perf_event_header *record);

/* The key of the process's page 0. */
uint64_t code_map_space(const struct code_map *map, uint32_t pid);

bool code_map_search(const struct code_map *map, uint64_t key);

static inline bool code_map_has(const struct code_map *map, uint64_t space, uint64_t address)
{
	return map->areas[(address >> CODE_AREA_BITS) % CODE_AREA_COUNT] & !(address >> 60) &&
	       code_map_search(map, space | address >> CODE_PAGE_BITS);
}

#endif
