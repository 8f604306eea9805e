/*
 * Where each process has code, in fixed tables. When they are full, the processes that exited make
 * way. Then ranges that lie close together are joined, and last some processes are forgotten.
 */
#ifndef DEVICE_FEATURES_SIEVE_CODE_MAP_H
#define DEVICE_FEATURES_SIEVE_CODE_MAP_H

#include "format/sieve.h"
#include "format/task_records.h"

#define CODE_PAGE_BITS 12

#define CODE_GENERATIONS 256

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
	uint64_t *processes;	   /* sorted: pid << 32 | flags | space */
	size_t range_count;
	size_t process_count;
	size_t capacity; /* of `processes`; there is room for twice as many ranges */
	uint16_t clock;	 /* counts the changes */
	uint16_t generations[CODE_GENERATIONS]; /* by space: when it last grew */
	uint8_t areas[SIEVE_AREAS];		/* as struct sieve has them */
};

#define CODE_MAP_ENTRY_SIZE (2 * sizeof(struct code_range) + sizeof(uint64_t))

struct code_space {
	uint64_t key; /* of its page 0 */
	uint16_t generation;
	bool is_whole; /* all the mappings of the process are in the map */
};

void code_map_start(struct code_map *map, void *memory, size_t size);

/* Follows mappings, forks, executions and exits. */
void code_map_see(struct code_map *map, const struct perf_event_header *record);
void code_map_add(struct code_map *map, const struct mmap_record *mapping);

/* A process is whole from its exec on, and as a child of one that is. This makes another so. */
void code_map_trust(struct code_map *map, uint32_t pid);

/* After records were lost, none is. */
void code_map_doubt(struct code_map *map);

struct code_space code_map_space(const struct code_map *map, uint32_t pid);

/* The range that holds the address, or NULL. */
const struct code_range *code_map_find(const struct code_map *map, uint64_t space_key,
				       uint64_t address);

#endif
