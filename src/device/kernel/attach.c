#include "device/kernel/attach.h"

#include <string.h>

#include "base/clock.h"
#include "base/sort.h"

/* The table is sorted. An entry is twice a thread's id, plus this until the thread is opened. */
#define UNOPENED 1

static int each_thread(const struct attacher *attacher, const struct target *target,
		       int (*visit)(void *context, int tid), void *context)
{
	struct target listed = *target;

	if (listed.kind == TARGET_THREADS && attacher->whole_processes)
		listed.kind = TARGET_PROCESSES;
	return target_each_thread(&listed, visit, context);
}

static int count_thread(void *context, int tid)
{
	(void)tid;
	++*(size_t *)context;
	return 0;
}

size_t attach_count_threads(const struct attacher *attacher, const struct target *target)
{
	size_t count = 0;

	each_thread(attacher, target, count_thread, &count);
	return count;
}

/* Returns -1 when there is no room for the thread. */
static int note_thread(void *context, int tid)
{
	struct attacher *attacher = context;
	uint64_t *threads = attacher->threads;
	uint64_t entry = (uint64_t)(uint32_t)tid << 1 | UNOPENED;
	size_t at = count_up_to(threads, attacher->count, sizeof(*threads), entry);

	if (at && (threads[at - 1] | UNOPENED) == entry)
		return 0;
	if (attacher->count == attacher->capacity)
		return -1;
	memmove(threads + at + 1, threads + at, (attacher->count++ - at) * sizeof(*threads));
	threads[at] = entry;
	return 0;
}

static enum attach_result open_new_threads(struct attacher *attacher, unsigned pass,
					   struct error *err)
{
	enum attach_result result = ATTACH_NEEDLESS;

	/* The newest first: where each thread makes the next, only they have not done so yet. */
	for (size_t i = attacher->count; i-- > 0 && result != ATTACH_FAILED;) {
		uint64_t *entry = &attacher->threads[i];

		if (!(*entry & UNOPENED))
			continue;
		*entry -= UNOPENED;

		enum attach_result one = attacher->open(attacher, (int)(*entry >> 1), pass, err);

		if (one != ATTACH_NEEDLESS)
			result = one;
	}
	return result;
}

int attach_threads(struct attacher *attacher, struct target *target, unsigned most_passes,
		   struct error *err)
{
	for (unsigned pass = 0;;) {
		/* All are listed first, so that no thread of pass 0 has inherited anything. */
		bool full = each_thread(attacher, target, note_thread, attacher) < 0;
		enum attach_result result = open_new_threads(attacher, pass++, err);

		if (result == ATTACH_FAILED)
			return -1;
		if (!target_is_attached(target) || (result == ATTACH_NEEDLESS && !full))
			return 0;
		if (full || pass == most_passes)
			return (int)pass;
		clock_sleep(MILLISECOND); /* for a clone() that is under way */
		if (attacher->adds_descendants)
			target_add_descendants(target);
	}
}
