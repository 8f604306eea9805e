#include "host/input/perfdata/pager.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/heap.h"
#include "base/helper_thread.h"

#define STEP MIB
#define AHEAD (3 * STEP)
#define BEHIND (2 * STEP)
#define RELEASE_REACH (64 * MIB)
#define FAULT_AROUND (64 * KIB) /* what the kernel maps for one fault */
#define FINISHED SIZE_MAX

struct pager {
	uint8_t *file;
	size_t size;
	_Atomic size_t position;     /* a multiple of STEP, or FINISHED */
	_Atomic size_t released_for; /* the position at the last release */
	bool has_thread;
	pthread_t thread;
	sem_t moved;
};

/*
 * A record that is resolved late faults its pages in again, so each release also covers pages that
 * were released before.
 */
static void release_behind(struct pager *pager, size_t position)
{
	size_t end = position - min_u64(position, BEHIND);
	size_t start = end % RELEASE_REACH ? end - min_u64(end, RELEASE_REACH) : 0;

	pager->released_for = position;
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
		prefetch_record(pager, position + 2 * stride);
	if (step == pager->position)
		return;
	pager->position = step;
	sem_post(&pager->moved);
	if (step - pager->released_for > (pager->has_thread ? STEP : 0))
		release_behind(pager, step);
}
