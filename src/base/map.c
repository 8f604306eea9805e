#include "base/map.h"

#include <string.h>

#include "base/cursor.h"
#include "base/heap.h"

extern inline struct map_entry *map_probe(const struct map *map, uint64_t a, uint64_t b);
extern inline union map_value map_get(const struct map *map, uint64_t a, uint64_t b);

static void place(struct map *map, const struct map_entry *entry)
{
	*map_probe(map, entry->key[0], entry->key[1]) = *entry;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	/* A fresh page of calloc's would fault twice, since a probe reads before it writes. */
	map->entries = heap_resize(NULL, map->capacity, sizeof(*map->entries));
	memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.entries[i].value.number) {
			place(map, &old.entries[i]);
			map->count++;
		}
	}
	free(old.entries);
}

union map_value *map_slot(struct map *map, uint64_t a, uint64_t b)
{
	if (map->count >= map->capacity - map->capacity / 3 - map->capacity / 16)
		grow(map);

	struct map_entry *entry = map_probe(map, a, b);

	if (!entry->value.number) {
		entry->key[0] = a;
		entry->key[1] = b;
		map->count++;
	}
	return &entry->value;
}

union map_value map_remove(struct map *map, uint64_t a, uint64_t b)
{
	union map_value value = map_get(map, a, b);

	if (!value.number)
		return value;

	size_t at = (size_t)(map_probe(map, a, b) - map->entries);

	map->entries[at].value.number = 0;
	map->count--;
	/* Entries after the hole may have been pushed past it. */
	for (;;) {
		at = (at + 1) & (map->capacity - 1);

		struct map_entry moved = map->entries[at];

		if (!moved.value.number)
			return value;
		map->entries[at].value.number = 0;
		place(map, &moved);
	}
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

void map_free_values(struct map *map, void (*release)(void *value))
{
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->entries[i].value.number)
			release(map->entries[i].value.pointer);
	}
	map_free(map);
}

const void *map_keep_bytes(struct map *map, const void *data, size_t size)
{
	for (uint64_t hash = hash_bytes(data, size);; hash++) {
		union map_value *kept = map_slot(map, hash, size);

		if (!kept->pointer)
			kept->pointer = heap_copy(data, size);
		if (memcmp(kept->pointer, data, size) == 0)
			return kept->pointer;
	}
}

uint64_t hash_bytes(const void *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	uint64_t hash = size;

	while (in.left >= 8)
		hash = hash_u64(hash ^ cursor_u64(&in));

	uint64_t rest = 0;

	while (in.left)
		rest = rest << 8 | cursor_u8(&in);
	return hash_u64(hash ^ rest);
}
