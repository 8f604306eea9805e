/* The state of the scheduler's stage, and how it gives out delays, locks and threads' states. */
#ifndef HOST_RESOLVE_STAGES_SCHED_DELAY_FINDER_H
#define HOST_RESOLVE_STAGES_SCHED_DELAY_FINDER_H

#include "host/resolve/stages/sched/explain.h"
#include "host/resolve/stages/sched/sched_events.h"
#include "host/resolve/stages/waits/lock_names.h"

/* With more than one switch in this many amiss, some were not recorded. */
#define DOUBTFUL_SHARE 20

struct delay_finder {
	struct stage_host *host;
	struct sched_reader reader;
	struct sched_past past;
	struct explainer explainer;
	struct lock_names lock_names;
	struct map timer_names; /* by address */
	uint64_t switches;
	uint64_t switches_amiss;
	bool left_idle; /* only a recording of whole CPUs sees the idle thread leave one */
};

bool finder_wants_delays(const struct delay_finder *state, const struct sched_thread *thread);

/* Gives out the state that the thread has been in until now. */
int finder_emit_state(struct delay_finder *state, struct sched_thread *thread, bool unfinished,
		      struct error *err);

/* Gives out the delay that the thread is in, and the wait for a lock before it. */
int finder_emit_delay(struct delay_finder *state, struct sched_thread *thread, uint32_t cpu,
		      bool unfinished, struct error *err);

/* For an interrupt that has lasted from `start` until now, if that counts as a delay. */
int finder_emit_interruption(struct delay_finder *state, struct sched_thread *thread,
			     uint32_t number, uint64_t start, struct error *err);

#endif
