#include "base/arena.h"

#include <errno.h>
#include <sys/mman.h>

#define SMALLEST_PAGE 4096

int arena_map(struct arena *arena, size_t size, struct error *err)
{
	void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		return fail_errno(err, errno, "cannot take %zu KiB of memory", size / 1024);
	/* A huge page would make more resident than was planned. */
	madvise(base, size, MADV_NOHUGEPAGE);
	*arena = (struct arena){ .base = base, .size = size };
	return 0;
}

void arena_unmap(struct arena *arena)
{
	if (arena->base)
		munmap(arena->base, arena->size);
	*arena = (struct arena){ 0 };
}

void *arena_take(struct arena *arena, size_t size)
{
	uint8_t *piece = arena->base + arena->used;
	size_t left = arena->size - arena->used;

	if (size > left)
		return NULL;
	arena->used += min_size(arena_cost(size), left);
	return piece;
}

void arena_touch(struct arena *arena)
{
	enum {
		POPULATE_WRITE = 23
	}; /* MADV_POPULATE_WRITE, since Linux 5.14 */

	if (madvise(arena->base, arena->used, POPULATE_WRITE) == 0)
		return;
	for (size_t offset = 0; offset < arena->used; offset += SMALLEST_PAGE) {
		volatile uint8_t *byte = arena->base + offset;

		*byte = *byte;
	}
}
