/* A hash table on the heap, from a pair of integers to an integer or a pointer. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/common.h"

/* Zero, or NULL, means that the key is absent. */
union map_value {
	uint64_t number;
	void *pointer;
};

struct map_entry {
	uint64_t key[2];
	union map_value value;
};

/* All zeros is an empty map. To visit it, go through `entries` and skip those with no value. */
struct map {
	struct map_entry *entries;
	size_t capacity; /* a power of two */
	size_t count;
};

inline struct map_entry *map_probe(const struct map *map, uint64_t a, uint64_t b)
{
	for (size_t at = (size_t)hash_u64(a + b * 0xff51afd7ed558ccd);; at++) {
		struct map_entry *entry = &map->entries[at & (map->capacity - 1)];

		if (!entry->value.number || (entry->key[0] == a && entry->key[1] == b))
			return entry;
	}
}

inline union map_value map_get(const struct map *map, uint64_t a, uint64_t b)
{
	return map->capacity ? map_probe(map, a, b)->value : (union map_value){ 0 };
}

/*
 * Returns the key's value for changing, zero if the key is new. The caller makes it other than
 * zero before the next call on this map, or else it stays absent.
 */
union map_value *map_slot(struct map *map, uint64_t a, uint64_t b);

/* Returns the value that the key had. */
union map_value map_remove(struct map *map, uint64_t a, uint64_t b);

void map_free(struct map *map);

/* Like map_free(), and first calls `release` on each value, a pointer. */
void map_free_values(struct map *map, void (*release)(void *value));

/* For a map that holds nothing else: its one copy of these bytes, which is on the heap. */
const void *map_keep_bytes(struct map *map, const void *data, size_t size);

/* For hash tables only, like hash_u64(). */
uint64_t hash_bytes(const void *data, size_t size);

#endif
