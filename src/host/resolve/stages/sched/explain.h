/* Explains a delay by what had the CPU, and a wait for a lock by the delays of its holders. */
#ifndef HOST_RESOLVE_STAGES_SCHED_EXPLAIN_H
#define HOST_RESOLVE_STAGES_SCHED_EXPLAIN_H

#include "host/resolve/stages/sched/causes.h"

/* Start with the list's past, and zeros. It serves one question at a time. */
struct explainer {
	struct delay delay;
	struct stream_trigger trigger; /* for its owner to fill in */
	struct sched_thread *thread;
	uint64_t start;
	uint64_t end;
	uint32_t cpu;
	bool is_last; /* the stream has ended, and the wait has not */
	struct cause_list list;
	VECTOR(struct holder) holders;
	struct explanation explanation;
};

void explainer_free(struct explainer *explainer);

/* Each gives what goes with the resolved item, for the caller to complete. */

/* For the delay that the thread is in now. */
struct delay *explainer_ask_delay(struct explainer *explainer, struct sched_thread *thread);

/* For a thread that has been interrupted since `start`. */
struct delay *explainer_ask_interruption(struct explainer *explainer, struct sched_thread *thread,
					 uint32_t cpu, uint64_t start);

/* For the sleeps that the thread has had since `start`. */
struct delay *explainer_ask_lock(struct explainer *explainer, struct sched_thread *thread,
				 uint64_t start);

#endif
