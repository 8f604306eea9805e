/*
 * The heap of device builds, in a twentieth of the 7 KB that musl's takes. They allocate little,
 * only before they record, and only on the main thread, so it has no lock.
 *
 * A block's size is stored in front of it. A small block's is a power of two: it is cut from a
 * chunk, and once freed waits for the next request of its size. A large one is a mapping.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HEADER_SIZE 16 /* which keeps the alignment that any type needs */
#define LEAST_BLOCK 32
#define MOST_SMALL_BLOCK 4096
#define CHUNK_SIZE 65536

struct heap_block {
	size_t size;		 /* with this header */
	struct heap_block *next; /* while it is free */
};

static struct heap_block *free_blocks[8]; /* by size, from LEAST_BLOCK to MOST_SMALL_BLOCK */
static char *chunk;
static size_t chunk_left;

static void *map_zeros(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static struct heap_block *block_of(void *memory)
{
	return (void *)((char *)memory - HEADER_SIZE);
}

static struct heap_block **free_list(size_t size)
{
	return &free_blocks[__builtin_ctz((unsigned)size / LEAST_BLOCK)];
}

static struct heap_block *take_small(size_t size)
{
	struct heap_block *block = *free_list(size);

	if (block) {
		*free_list(size) = block->next;
		return memset(block, 0, size);
	}
	if (chunk_left < size) {
		chunk = map_zeros(CHUNK_SIZE);
		chunk_left = chunk ? CHUNK_SIZE : 0;
	}
	return chunk ? (void *)(chunk + (chunk_left -= size)) : NULL;
}

/* The memory is always zero, and a large block takes no RAM until it is touched. */
void *malloc(size_t size)
{
	size_t small = LEAST_BLOCK;

	if (size > SIZE_MAX / 4) {
		errno = ENOMEM;
		return NULL;
	}
	size += HEADER_SIZE;
	while (small < size)
		small *= 2;

	struct heap_block *block =
		size <= MOST_SMALL_BLOCK ? take_small(size = small) : map_zeros(size);

	if (!block)
		return NULL;
	block->size = size;
	return (char *)block + HEADER_SIZE;
}

void *calloc(size_t count, size_t item_size)
{
	size_t size;

	return malloc(__builtin_mul_overflow(count, item_size, &size) ? SIZE_MAX : size);
}

void free(void *memory)
{
	if (!memory)
		return;

	struct heap_block *block = block_of(memory);

	if (block->size > MOST_SMALL_BLOCK) {
		munmap(block, block->size);
		return;
	}
	block->next = *free_list(block->size);
	*free_list(block->size) = block;
}

void *realloc(void *memory, size_t size)
{
	size_t room = memory ? block_of(memory)->size - HEADER_SIZE : 0;

	if (memory && size <= room)
		return memory;

	void *larger = malloc(size);

	if (larger && memory) {
		memcpy(larger, memory, room);
		free(memory);
	}
	return larger;
}
