/*
 * The heap, for commands that read recordings. A recorder uses its arena instead. When memory
 * runs out these end the program with a message, so callers do not check.
 */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdlib.h>

#include "base/common.h"

__attribute__((returns_nonnull)) void *heap_zeroed(size_t count, size_t item_size);
__attribute__((returns_nonnull)) void *heap_resize(void *memory, size_t count, size_t item_size);
__attribute__((returns_nonnull)) void *heap_copy(const void *data, size_t size);
__attribute__((returns_nonnull)) char *heap_text(const char *text);

/*
 * Makes the calling thread's allocations faster from now on, for some megabytes more of memory.
 * Only full static builds have this function; see static/fast_heap.c.
 */
OPTIONAL void heap_prefer_speed(void);

/* A program that has to tidy up before it ends for lack of memory defines this. */
OPTIONAL void heap_before_exit(void);

#define HEAP_NEW(type) ((type *)heap_zeroed(1, sizeof(type)))

/* A growing array. All zeros is an empty one; free(vector.items) releases it. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

__attribute__((returns_nonnull)) void *heap_grow(void *items, size_t *capacity, size_t wanted,
						 size_t item_size);

/* These evaluate `vector`, a pointer, more than once. */
#define VECTOR_RESERVE(vector, wanted)                                                             \
	((void)((wanted) > (vector)->capacity &&                                                   \
		((vector)->items = heap_grow((vector)->items, &(vector)->capacity, wanted,         \
					     sizeof(*(vector)->items)))))

/* Gives the address of a new last item, which the caller fills. */
#define VECTOR_ADD(vector)                                                                         \
	(VECTOR_RESERVE(vector, (vector)->count + 1), &(vector)->items[(vector)->count++])

#endif
