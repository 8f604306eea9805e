/* A thread's wait, for a lock or for anything, from its start until it is given out. */
#ifndef HOST_RESOLVE_STAGES_WAITS_WAIT_H
#define HOST_RESOLVE_STAGES_WAITS_WAIT_H

#include "host/resolve/stages/tracepoints/pairing.h"

struct wait {
	uint64_t start; /* 0 while the thread is not waiting */
	uint32_t cpu;
	const struct thread *thread;
	struct stack stack;
	const struct thread *waker;
	struct stack waker_stack;
};

/* Starts a wait at a sample, whose stack it takes. */
void wait_begin(struct wait *wait, struct pairing *pairing, const struct resolved *resolved);

/*
 * Tracepoint fields hold thread ids of the kernel's first pid namespace, and a recording made in a
 * container has others. wait_note_switch() learns the translation from a PAIRED_SWITCH, and
 * wait_woken_thread() applies it to the thread of a PAIRED_WAKING.
 */
void wait_note_switch(struct map *ids, const struct paired_event *event,
		      const struct resolved *resolved);
uint32_t wait_woken_thread(const struct map *ids, const struct paired_event *event,
			   const struct resolved *resolved);

void wait_note_waker(struct wait *wait, struct pairing *pairing, const struct resolved *waking);

/* The wait as it is now, for the caller to name and emit. */
struct resolved wait_resolved(const struct wait *wait, const struct pairing *pairing,
			      enum resolved_type type, bool unfinished);

/* Whether the wait is sure to be still going on: its end cannot be among what was lost. */
static inline bool wait_goes_on(const struct wait *wait, const struct pairing *pairing)
{
	return wait->start > pairing->last_loss && !wait->thread->end_time;
}

#endif
