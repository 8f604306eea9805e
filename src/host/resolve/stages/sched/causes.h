/* Adds up what had a CPU over some spans of time. */
#ifndef HOST_RESOLVE_STAGES_SCHED_CAUSES_H
#define HOST_RESOLVE_STAGES_SCHED_CAUSES_H

#include "host/resolve/stages/sched/past.h"

/* Start with the past, and zeros. */
struct cause_list {
	struct sched_past *past;
	VECTOR(struct cause) causes;
	struct map places; /* of the causes in that list, plus one */
	struct map votes;  /* for a cause's stack or timer */
};

/* A span in which `waiter` was ready to run on a CPU. */
struct awaited_span {
	struct sched_thread *waiter;
	int priority; /* the waiter's */
	uint32_t cpu;
	uint64_t start;
	uint64_t end;
};

void causes_clear(struct cause_list *list);
void causes_free(struct cause_list *list);

/* The waiter may have been throttled for a part of the span, whatever else ran. */
void causes_add_wait(struct cause_list *list, struct awaited_span span);

/* For a span in which it was asleep with its timer due, or was interrupted. */
void causes_add_occupants(struct cause_list *list, struct awaited_span span);

/* Puts the longest first. Nothing may be added after this. */
void causes_sort(struct cause_list *list);

/*
 * Votes on the stack of some thread, which `key` stands for, and keeps the leader in `stack`.
 * That is the one that at each fork takes the way of most samples.
 */
void causes_vote_for_stack(struct cause_list *list, uint64_t key, struct stack candidate,
			   struct stack *stack);

#endif
