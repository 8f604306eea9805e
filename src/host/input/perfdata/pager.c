#include "host/input/perfdata/pager.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/heap.h"
#include "base/helper_thread.h"
#include "format/stream.h"

#define STEP (2 * MIB) /* each release interrupts the other thread, so they are few */
#define AHEAD (2 * STEP)
#define PREFETCHED_RECORDS 8
#define LARGE_RECORD (4 * KIB)
#define FAULT_AROUND (64 * KIB) /* what the kernel maps for one fault */
#define FINISHED SIZE_MAX

struct pager {
	uint8_t *file;
	size_t size;
	_Atomic size_t position;     /* a multiple of STEP, or FINISHED */
	_Atomic size_t released_for; /* the position at the last release */
	_Atomic bool has_dumps;	     /* some records are large */
	bool has_thread;
	pthread_t thread;
	sem_t moved;
};

/*
 * The resolver holds records back for a while. To map their pages again costs little where a page
 * has many, so those go sooner, and each release covers some that were released before.
 */
static void release_behind(struct pager *pager, size_t position)
{
	size_t last = atomic_exchange(&pager->released_for, position);
	size_t start = last - min_size(last, LASTING_RESIDENT);
	size_t end = position - min_size(position, pager->has_dumps ? LASTING_RESIDENT : MIB);

	if (start < end)
		madvise(pager->file + start, end - start, MADV_DONTNEED);
}

static void *follow(void *argument)
{
	struct pager *pager = argument;
	size_t next = 0, position;

	while ((position = pager->position) != FINISHED) {
		next = max_u64(next, position);
		if (next < min_u64(position + AHEAD, pager->size)) {
			(void)*(volatile uint8_t *)(pager->file + next);
			next += FAULT_AROUND;
		} else if (pager->released_for != position) {
			release_behind(pager, position);
		} else {
			sem_wait(&pager->moved);
		}
	}
	return NULL;
}

struct pager *pager_create(uint8_t *file, size_t size)
{
	struct pager *pager = HEAP_NEW(struct pager);

	pager->file = file;
	pager->size = size;
	sem_init(&pager->moved, 0, 0);
	pager->has_thread = size > AHEAD && spare_processors() &&
			    helper_thread_start(&pager->thread, follow, pager);
	return pager;
}

void pager_destroy(struct pager *pager)
{
	if (!pager)
		return;
	pager->position = FINISHED;
	sem_post(&pager->moved);
	if (pager->has_thread)
		pthread_join(pager->thread, NULL);
	sem_destroy(&pager->moved);
	free(pager);
}

/*
 * Samples with dumps lie too far apart for the processor's own prefetching. Most have one size, so
 * the place of a later one can be foreseen.
 */
static void prefetch_record(const struct pager *pager, size_t start)
{
	if (start + KIB > pager->size)
		return;
	for (size_t at = start - CACHE_LINE; at < start + 6 * CACHE_LINE; at += CACHE_LINE)
		__builtin_prefetch(pager->file + at);
}

void pager_advance(struct pager *pager, size_t position, size_t stride)
{
	size_t step = position - position % STEP;

	if (stride > KIB)
		prefetch_record(pager, position + PREFETCHED_RECORDS * stride);
	if (stride > LARGE_RECORD && !pager->has_dumps)
		pager->has_dumps = true;
	if (step == pager->position)
		return;
	pager->position = step;
	sem_post(&pager->moved);
	if (step - pager->released_for > (pager->has_thread ? STEP : 0))
		release_behind(pager, step);
}
