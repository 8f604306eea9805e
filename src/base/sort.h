#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/common.h"

/* Comparison functions for qsort() and bsearch(), which in musl use no heap. */
inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* For items that start with their uint64_t key. */
inline int compare_leading_u64(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* How many of the sorted items, each starting with its uint64_t key, have one of at most `key`. */
inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)(const void *)((const char *)items + middle * item_size) <=
		    key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Puts `item` at index `at` of an array of `count` items, which has room for one more. */
void array_insert(void *items, size_t count, size_t size, size_t at, const void *item);

#endif
