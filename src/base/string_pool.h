/* Keeps one copy of each string, so that equal strings are equal pointers and have a number. */
#ifndef BASE_STRING_POOL_H
#define BASE_STRING_POOL_H

#include "base/heap.h"
#include "base/map.h"

/* All zeros is an empty pool. */
struct string_pool {
	struct map by_hash;
	VECTOR(char *) strings; /* by number, from 0 in the order of arrival */
};

uint32_t string_pool_number(struct string_pool *pool, const char *text);

/* The pool's copy, which lasts as long as the pool. */
const char *string_pool_add(struct string_pool *pool, const char *text);

/* The same for a text that is formatted as by printf(). It is cut where two paths would end. */
const char *string_pool_format(struct string_pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);

void string_pool_free(struct string_pool *pool);

#endif
