/* What each CPU and each thread has done lately. The causes of a delay are read off from this. */
#ifndef HOST_RESOLVE_STAGES_SCHED_PAST_H
#define HOST_RESOLVE_STAGES_SCHED_PAST_H

#include "base/sort.h"
#include "host/resolve/model/delay.h"
#include "host/resolve/session/stage.h"
#include "host/resolve/stages/sched/resting_places.h"

#define RETIRED_THREADS 64

/* A time in one state. It lasts until the next one starts. */
struct period {
	uint64_t start;
	uint64_t futex;		    /* that it sleeps on, or 0 */
	struct sched_thread *waker; /* that ended the sleep; NULL for an interrupt */
	uint32_t cpu;
	int16_t priority;
	uint8_t state; /* enum thread_state */
};

struct sched_thread {
	uint32_t tid;
	int priority;
	const struct thread *thread; /* NULL until the stream has said whose it is */
	char comm[16];		     /* as the scheduler's events last had it */
	bool is_outsider;
	unsigned losses; /* the past's, when the thread was last seen */

	/* None while its state is unknown. A delay has several if the thread moves between CPUs. */
	VECTOR(struct period) periods;

	/* Of the state that it is in, as far as RESOLVED_STATE and RESOLVED_DELAY go. */
	uint64_t since;
	uint64_t timer_late;
	bool timer_is_soft;
	enum delay_reason reason;
	struct sched_thread *waker;
	uint32_t waker_cpu;
	bool was_woken_early; /* while it was still on its CPU */

	struct resting_places places;
};

/* What a CPU did from `start` until the next one's. */
struct cpu_turn {
	uint64_t start;
	struct sched_thread
		*thread;   /* that ran, or was interrupted; NULL for idle and the unknown */
	const char *name;  /* of an interrupt */
	const char *timer; /* the callback that took most of it, or NULL */
	int16_t priority;
	uint8_t kind; /* enum cause_kind */
};

struct sampled_stack {
	uint64_t time;
	uint32_t tid;
	struct stack stack;
};

struct cpu_past {
	VECTOR(struct cpu_turn) occupants;
	VECTOR(struct sampled_stack) witnesses;
	struct sched_thread *running; /* NULL for the idle task */
	uint64_t switched;
	bool has_switched;    /* else those two are not known */
	size_t trimmed_count; /* of the occupants, when they were last trimmed */
	uint64_t entered[2];  /* a hard and a soft interrupt that has not ended; or 0 */
};

/* A timer that gives throttled threads a new quota has fired. */
struct refill {
	uint64_t time;
	enum throttle throttle;
};

/* What the recorder has last found in the counters of a process's cgroup. */
struct throttle_news {
	uint64_t time;
	const char *cgroup;
};

/* Start with the host, and zeros. */
struct sched_past {
	struct stage_host *host;
	uint64_t now;
	uint64_t known_since; /* the first event, or the first after a loss */
	unsigned losses;
	size_t retired_count;
	struct sched_thread
		*retired[RETIRED_THREADS]; /* the last to exit, whose past is still kept */
	struct map by_tid;
	struct map throttles;		       /* struct throttle_news, by process */
	VECTOR(struct sched_thread *) threads; /* also those whose id has gone to another */
	VECTOR(struct cpu_past) cpus;
	VECTOR(struct refill) refills;
};

void past_free(struct sched_past *past);

/* After a loss: nothing is known of any thread's or CPU's state. */
void past_forget(struct sched_past *past);

struct cpu_past *past_cpu(struct sched_past *past, uint32_t cpu);
struct sched_thread *past_thread(struct sched_past *past, uint32_t tid);

/* The resolver's thread. One that the stream has not named gets the name that the scheduler has. */
const struct thread *past_identity(struct sched_past *past, struct sched_thread *thread);

/* The thread has exited: its id is free for another. */
void past_retire(struct sched_past *past, struct sched_thread *thread);

/* NULL while the thread's state is unknown. */
static inline struct period *past_current(const struct sched_thread *thread)
{
	return thread->periods.count ? &thread->periods.items[thread->periods.count - 1] : NULL;
}

void past_enter_state(struct sched_past *past, struct sched_thread *thread, enum thread_state state,
		      uint32_t cpu);

/* `previous` and `next` are NULL for the idle task. False if `previous` was not known to run. */
bool past_switch(struct sched_past *past, uint32_t cpu, struct sched_thread *previous,
		 struct sched_thread *next);

/* An interrupt has lasted from its `start` until now. Those inside it have been added before. */
void past_interrupt(struct sched_past *past, uint32_t cpu, struct cpu_turn interrupt);

void past_witness(struct sched_past *past, uint32_t cpu, struct sampled_stack witness);
void past_note_throttle(struct sched_past *past, uint32_t pid, const char *cgroup, uint64_t time);
void past_refill(struct sched_past *past, enum throttle throttle);

/* How many of a vector's items, which each start with a time, have one up to `time`. */
#define COUNT_UNTIL(vector, time)                                                                  \
	count_up_to((vector)->items, (vector)->count, sizeof(*(vector)->items), time)

#endif
