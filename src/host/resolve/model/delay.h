/* What the scheduler's events tell: delays, their causes, and the states that threads go through.
 */
#ifndef HOST_RESOLVE_MODEL_DELAY_H
#define HOST_RESOLVE_MODEL_DELAY_H

#include "format/sched_marks.h"
#include "host/resolve/model/resolved.h"

#define DEADLINE_PRIORITY (-1)
#define UNKNOWN_PRIORITY INT16_MAX /* of a thread that was in no switch and no wake-up */

/* Priorities here are the kernel's, where a lower one goes first. These are as chrt shows them. */
static inline bool priority_is_realtime(int priority)
{
	return priority < FIRST_NORMAL_PRIORITY;
}

/* 1 to 99, or 100 for SCHED_DEADLINE, or 0 for a normal thread. */
static inline int priority_realtime_value(int priority)
{
	return priority_is_realtime(priority) ? FIRST_NORMAL_PRIORITY - 1 - priority : 0;
}

static inline int priority_nice_value(int priority)
{
	return priority - FIRST_NORMAL_PRIORITY - 20;
}

enum cause_kind {
	CAUSE_THREAD,
	CAUSE_IRQ,
	CAUSE_SOFTIRQ,
	CAUSE_IDLE, /* nothing stood in its way: the CPU was leaving idle, or was withheld */
	CAUSE_UNKNOWN,
};

enum throttle {
	THROTTLE_NONE,
	THROTTLE_CGROUP,   /* its cgroup had used up its quota */
	THROTTLE_REALTIME, /* real-time threads had used up their share */
};

/* One thing that had the CPU while a thread waited for it. Texts last as long as the resolver. */
struct cause {
	enum cause_kind kind;
	enum throttle throttle; /* only with CAUSE_IDLE */
	const char *name;
	const char *detail; /* the timer's callback that took most of an interrupt, or a cgroup; or
			       NULL */
	uint64_t duration;
	uint64_t first; /* when it first had the CPU */
	uint32_t count; /* how often */

	/* For a thread, and for an interrupt that a thread serves. Else NULL. */
	const struct thread *thread;
	int priority;	    /* the highest that it had */
	struct stack stack; /* where most of its samples were; empty without any */
};

/* A thread that another was waiting for: it held the lock, or at least it ended the wait. */
struct holder {
	const struct thread *thread;
	int priority;	/* the lowest that it had */
	unsigned depth; /* 1 for the lock's holder, 2 for the holder of a lock that that one awaited
			 */
	uint64_t kept;	/* the time in which it was ready and did not run */
	uint64_t running;   /* and that in which it ran */
	struct stack stack; /* where most of its samples were */
};

struct explanation {
	const struct cause *causes; /* the longest first */
	size_t cause_count;

	/* Of a lock. */
	const struct holder *holders;
	size_t holder_count;
	/* A cause that ranks below the waiter and kept a holder from running for long; or NULL. */
	const struct cause *inverter;
};

enum delay_reason {
	DELAY_WAKEUP,
	DELAY_TIMER, /* a wake-up by a timer: the delay begins when that was due */
	DELAY_PREEMPTED,
	DELAY_INTERRUPTED, /* by one interrupt or softirq, for LONG_INTERRUPTION or more */
};

/* Goes with a RESOLVED_DELAY, and with a RESOLVED_LOCK where the scheduler was traced. */
struct delay {
	enum delay_reason reason;
	int priority;
	uint64_t timer_late;   /* the part before the wake-up */
	bool timer_is_soft;    /* it fired in a softirq, which a kernel thread may have to run */
	uint64_t holder_kept;  /* of a lock: the sum of its causes */
	uint32_t trigger_tid;  /* if the snapshot's trigger fired in this time: for which thread */
	bool stack_is_guessed; /* it is from an earlier sleep of the same kind, or a sample just
				  before */

	/* Works the causes out, which takes time. They last until the next call. */
	const struct explanation *(*explain)(const struct delay *delay);
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_READY,
	THREAD_ASLEEP,
};

/*
 * Goes with a RESOLVED_STATE. A thread is ready from its wake-up, whatever its timer was due. The
 * `waker` of that state is the thread that woke it, if it was no interrupt, on the CPU `waker_cpu`.
 */
struct state_span {
	enum thread_state state;
	int priority;
	bool is_outsider; /* not of the target */
	bool was_preempted;
	uint32_t waker_cpu;
	uint64_t timer_late;
};

/* As in JSON. */
const char *cause_kind_name(enum cause_kind kind);
const char *delay_reason_name(enum delay_reason reason);

#endif
