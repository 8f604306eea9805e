/* Sorting for tables of symbols and address ranges, where musl's qsort() takes ten times longer. */
#ifndef BASE_RADIX_SORT_H
#define BASE_RADIX_SORT_H

#include "base/common.h"

/* A stable sort of items that start with their uint64_t key and are a whole number of those. */
void radix_sort(void *items, size_t count, size_t item_size);

#endif
