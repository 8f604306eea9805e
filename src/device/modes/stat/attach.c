/*
 * Attaching to processes that create threads meanwhile. A thread that appears may have inherited
 * its creator's counters, and would count twice with its own; or its creator had none yet.
 *
 * Most processes create none in that moment, which a second look at their threads shows. For the
 * others it starts again, with markers that tell the two cases apart.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "device/kernel/procfs.h"
#include "device/modes/stat/counters.h"
#include "device/modes/stat/markers.h"

#define MAX_NEW_THREADS 65536
#define MAX_ROUNDS 32
#define MAX_TRIES 32
#define LONGEST_WAIT (500 * MILLISECOND)

/* Megabytes of address space, of which a few pages are touched. */
struct attachment {
	struct counters *counters;
	bool marking;
	bool uncertain;
	size_t new_count;
	int new_threads[MAX_NEW_THREADS];
	uint64_t counted[MAX_THREAD_ID / 64];
	struct markers markers;
};

static bool is_counted(const struct attachment *attachment, int tid)
{
	return attachment->counted[tid / 64] & bit((unsigned)tid % 64);
}

static int note_thread(void *context, int tid)
{
	struct attachment *attachment = context;

	if (tid < MAX_THREAD_ID && !is_counted(attachment, tid) &&
	    attachment->new_count < MAX_NEW_THREADS)
		attachment->new_threads[attachment->new_count++] = tid;
	return 0;
}

static size_t find_new_threads(struct attachment *attachment)
{
	attachment->new_count = 0;
	target_each_thread(attachment->counters->target, note_thread, attachment);
	return attachment->new_count;
}

/* The id that the kernel gave out last. */
static int newest_id(void)
{
	char text[128];
	const char *last =
		file_read_text(procfs(), "loadavg", text, sizeof(text)) ? strrchr(text, ' ') : NULL;

	return last ? (int)strtol(last, NULL, 10) : 0;
}

static void collect_reports(struct attachment *attachment)
{
	attachment->uncertain |= !markers_collect(&attachment->markers, attachment->counted);
}

/* Whether the thread turns out to have inherited counters. It shows that when it first runs. */
static bool has_inherited(struct attachment *attachment, int tid, uint64_t deadline)
{
	for (;;) {
		struct proc_task task;
		bool has_run = !proc_task_read(tid, &task) || task.state != 'R' ||
			       proc_status_number(tid, "nonvoluntary_ctxt_switches:") > 0 ||
			       proc_status_number(tid, "voluntary_ctxt_switches:") > 0;

		collect_reports(attachment);
		if (is_counted(attachment, tid) || has_run || clock_now() > deadline)
			return is_counted(attachment, tid);
		clock_sleep(MILLISECOND);
	}
}

/* A thread that is created in the middle of this would inherit only some of the counters. */
static int open_with_markers(struct attachment *attachment, int tid, struct error *err)
{
	struct counters *counters = attachment->counters;
	size_t counter_count = counters->count;
	size_t marker_count = attachment->markers.count;

	for (unsigned tries = 1;; tries++) {
		int before = newest_id();
		int result = counters_open_thread(counters, tid, err);
		bool marked = !result && markers_add(&attachment->markers, tid);
		bool disturbed = newest_id() != before;

		if (!disturbed || tries == MAX_TRIES) {
			attachment->uncertain |= disturbed || !marked;
			return result;
		}
		counters_close_from(counters, counter_count);
		attachment->uncertain |=
			!markers_withdraw(&attachment->markers, marker_count, attachment->counted);
	}
}

/* Gives the number of threads that needed counters of their own, or -1. */
static int open_new_threads(struct attachment *attachment, bool may_have_inherited,
			    struct error *err)
{
	uint64_t deadline = clock_now() + LONGEST_WAIT;
	int opened = 0;

	for (size_t i = 0; i < attachment->new_count; i++) {
		int tid = attachment->new_threads[i];

		if (may_have_inherited && has_inherited(attachment, tid, deadline))
			continue;
		if (attachment->marking ? open_with_markers(attachment, tid, err)
					: counters_open_thread(attachment->counters, tid, err))
			return -1;
		collect_reports(attachment);
		attachment->counted[tid / 64] |= bit((unsigned)tid % 64);
		opened++;
	}
	return opened;
}

static int attach_with_markers(struct attachment *attachment, struct error *err)
{
	int opened = 1;

	attachment->marking = markers_start(&attachment->markers);
	for (unsigned round = 0; opened > 0 && round < (attachment->marking ? MAX_ROUNDS : 1);
	     round++) {
		find_new_threads(attachment);
		opened = open_new_threads(attachment, round > 0, err);
	}
	markers_stop(&attachment->markers);
	if (opened > 0 || (!opened && attachment->uncertain))
		notify(attachment->counters->opener.notifier,
		       "threads were created too fast to follow: a few may count twice or not at "
		       "all\n"
		       "start the program under perflet, or use -G");
	return opened < 0 ? -1 : 0;
}

/* Gives 1 when it has to be done again with markers. */
static int attach_plainly(struct attachment *attachment, struct error *err)
{
	int before = newest_id();

	find_new_threads(attachment);
	/* The kernel may refuse a group's member when the thread has just created another. */
	if (open_new_threads(attachment, false, err) < 0)
		return event_is_unsupported(err->number) && newest_id() != before ? 1 : -1;
	return attachment->counters->inherit && find_new_threads(attachment);
}

static int attach(struct counters *counters, int (*how)(struct attachment *, struct error *),
		  struct error *err)
{
	struct arena arena;

	if (arena_map(&arena, arena_cost(sizeof(struct attachment)), err))
		return -1;

	struct attachment *attachment = arena_take(&arena, sizeof(*attachment));

	attachment->counters = counters;

	int result = how(attachment, err);

	arena_unmap(&arena);
	return result;
}

int counters_attach(struct counters *counters, struct error *err)
{
	int result = attach(counters, attach_plainly, err);

	if (result <= 0)
		return result;
	counters_close_from(counters, 0);
	return attach(counters, attach_with_markers, err);
}
