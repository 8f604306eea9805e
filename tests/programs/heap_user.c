/*
 * Uses the heap of full static builds in every way that its two allocators can meet, and prints
 * whose blocks it was given. It is linked with src/base/static/fast_heap.c.
 */
#include <assert.h>
#include <mimalloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/heap.h"

#define STEPS 12000

/* Each of a block's bytes after this header is the low byte of `size`. */
struct marked {
	uint64_t size;
	uint8_t bytes[];
};

/* Threads swap blocks through these, so each frees and resizes what others allocated. */
static struct marked *_Atomic slots[512];

static void check_bytes(const uint8_t *bytes, size_t size, uint8_t expected)
{
	assert(!size || (bytes[0] == expected && memcmp(bytes, bytes + 1, size - 1) == 0));
}

static void *churn(void *seed)
{
	uint64_t random = (uintptr_t)seed;

	for (unsigned step = 0; step < STEPS; step++) {
		random = hash_u64(random + step);

		size_t size = (random >> 32) % (step % 7 ? 300 : step % 707 ? 40000 : 3 * MIB);
		size_t slot = random % COUNT_OF(slots);
		struct marked *block = atomic_exchange(&slots[slot], NULL);

		if (block && step % 3) {
			block = realloc(block, sizeof(*block) + size);
			check_bytes(block->bytes, min_u64(size, block->size), (uint8_t)block->size);
		} else {
			free(block);
			block = calloc(sizeof(*block) + size, 1);
			check_bytes(block->bytes, size, 0);
		}
		assert((uintptr_t)block % 8 == 0);
		block->size = size;
		memset(block->bytes, (uint8_t)size, size);
		free(atomic_exchange(&slots[slot], block));
	}
	return NULL;
}

static void print_allocator(const char *moment)
{
	void *block = malloc(100);

	printf("%s: %s\n", moment, mi_check_owned(block) ? "mimalloc" : "musl");
	free(block);
}

/* Takes more than mimalloc's region holds, and touches little of it. */
static void fill_region(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (size_t i = 0; i < (sizeof(void *) == 8 ? 1100 : 300); i++)
		assert(malloc(MIB));
}

int main(int count, char **arguments)
{
	volatile size_t half_of_all = SIZE_MAX / 2 + 1;
	pthread_t others[2];

	churn((void *)1);
	print_allocator("at the start");
	heap_prefer_speed();
	print_allocator("for speed");
	for (uintptr_t i = 0; i < COUNT_OF(others); i++)
		assert(pthread_create(&others[i], NULL, churn, (void *)(2 + i)) == 0);
	churn((void *)4);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		pthread_join(others[i], NULL);
	assert(!calloc(half_of_all, 2) && !malloc(half_of_all));
	print_allocator("after a refusal");
	if (count > 1 && strcmp(arguments[1], "fill") == 0) {
		fill_region();
		print_allocator("when full");
		churn((void *)5);
	}
	return 0;
}
