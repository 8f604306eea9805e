#include "base/sort.h"

#include <string.h>

extern inline int compare_u64(uint64_t a, uint64_t b);
extern inline int compare_leading_u64(const void *a, const void *b);
extern inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key);

/* On x86, musl's memmove() goes upwards a byte at a time, at a tenth of the speed of this. */
void array_insert(void *items, size_t count, size_t size, size_t at, const void *item)
{
	uint8_t *place = (uint8_t *)items + at * size;
	uint8_t block[2 * KIB];

	for (size_t left = (count - at) * size; left;) {
		size_t part = min_size(left, sizeof(block));

		left -= part;
		memcpy(block, place + left, part);
		memcpy(place + left + size, block, part);
	}
	memcpy(place, item, size);
}
