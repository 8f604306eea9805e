/*
 * Chooses between the two allocators of a full static build; the linker sends every call of
 * malloc(), calloc(), realloc() and free() here. A program starts with musl's, which takes few
 * pages and no address space in advance, as a recorder must. musl's maps and unmaps too often for
 * decoding, so heap_prefer_speed() gives mimalloc one region of huge pages, for the calling thread.
 * Large blocks, those of other threads, and all once the region is full, still come from musl.
 */
#include <mimalloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/heap.h"

/* Kernels with larger pages have huge pages of up to 512 MiB, which would waste memory. */
#define SMALL_PAGE (4 * KIB)
#define HUGE_PAGE (2 * MIB)
#define REGION_SIZE (sizeof(void *) == 8 ? GIB : 256 * MIB)

/* On 64-bit machines, the page map of mimalloc 3.0.1 has no room for addresses below this. */
#define LOWEST_REGION (sizeof(void *) == 8 ? 512 * MIB : 1)

/* A larger block is a mapping of musl's, which grows in place and goes back to the kernel. */
#define LARGEST_FAST_BLOCK MIB

void *musl_malloc(size_t size) __asm__("__real_malloc");
void *musl_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *musl_realloc(void *memory, size_t size) __asm__("__real_realloc");
void musl_free(void *memory) __asm__("__real_free");

void *chosen_malloc(size_t size) __asm__("__wrap_malloc");
void *chosen_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *chosen_realloc(void *memory, size_t size) __asm__("__wrap_realloc");
void chosen_free(void *memory) __asm__("__wrap_free");

/* The start of mimalloc's region, or 0. It is set once, before any block lies there. */
static _Atomic uintptr_t region;
static _Thread_local bool thread_is_fast;

static bool is_in_region(const void *memory)
{
	uintptr_t start = region;

	return start && (uintptr_t)memory - start < REGION_SIZE;
}

/* Where address space is limited, the region would take what files need to be mapped. */
static bool has_address_space(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

static void advise_huge_pages(const void *memory, size_t size)
{
	size_t page_size = (size_t)getpagesize();
	size_t offset = (uintptr_t)memory % page_size;

	madvise((void *)((uintptr_t)memory - offset), offset + size,
		page_size == SMALL_PAGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void heap_prefer_speed(void)
{
	const size_t size = REGION_SIZE + HUGE_PAGE;

	if (region || !has_address_space())
		return;

	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uintptr_t start = align_up((uintptr_t)mapped, HUGE_PAGE);

	if (mapped == MAP_FAILED)
		return;
	advise_huge_pages(mapped, size);
	mi_option_enable(mi_option_disallow_os_alloc);
	mi_process_init();
	if (start < LOWEST_REGION ||
	    !mi_manage_os_memory((void *)start, REGION_SIZE, /* committed */ true,
				 /* pinned */ true, /* zeros */ true, /* any node */ -1)) {
		munmap(mapped, size);
		return;
	}
	region = start;
	thread_is_fast = true;
}

/* Returns NULL for a block that is to come from musl. */
static void *take_fast(void *(*take)(size_t size), size_t size)
{
	if (!thread_is_fast || size > LARGEST_FAST_BLOCK)
		return NULL;

	void *memory = take(size);

	/* mimalloc searches its whole heap before each failure, so it is asked no more. */
	if (!memory)
		thread_is_fast = false;
	return memory;
}

void *chosen_malloc(size_t size)
{
	void *memory = take_fast(mi_malloc, size);

	if (!memory)
		memory = musl_malloc(size);
	if (memory && size >= HUGE_PAGE && region)
		advise_huge_pages(memory, size);
	return memory;
}

void *chosen_calloc(size_t count, size_t size)
{
	size_t total;
	void *memory =
		__builtin_mul_overflow(count, size, &total) ? NULL : take_fast(mi_zalloc, total);

	/* musl's calloc() needs a block of its own from chosen_malloc(), where take_fast() fails
	 * again. */
	return memory ? memory : musl_calloc(count, size);
}

void *chosen_realloc(void *memory, size_t size)
{
	if (!memory)
		return chosen_malloc(size);
	if (!is_in_region(memory))
		return musl_realloc(memory, size);

	size_t usable = mi_usable_size(memory);

	if (size <= usable)
		return memory;

	void *larger = chosen_malloc(size);

	if (larger) {
		memcpy(larger, memory, usable);
		mi_free(memory);
	}
	return larger;
}

void chosen_free(void *memory)
{
	if (is_in_region(memory))
		mi_free(memory);
	else
		musl_free(memory);
}
