/*
 * Follows the scheduler's events in the order of time, to store those that explain a delay and to
 * fire the trigger. Every switch and wake-up is stored. The rest is folded into those, or left out
 * while it holds nobody up: see format/sched_marks.h.
 */
#ifndef DEVICE_FEATURES_SCHED_WATCH_H
#define DEVICE_FEATURES_SCHED_WATCH_H

#include "device/features/sched/instance.h"
#include "device/features/sched/quota.h"
#include "device/features/sched/threads.h"
#include "format/codec/lean/echoes.h"

#define TIMER_SLOTS 1024
#define NAMED_IRQS 64

/* All zeros while none is going on. */
struct open_interrupt {
	uint64_t since;
	uint64_t timer_due; /* of the hrtimer whose callback runs; or 0 */
	uint64_t callback;  /* that runs, since `callback_since`; or 0 */
	uint64_t callback_since;
	uint64_t chief_callback; /* which leads the others by `callback_lead` */
	uint64_t callback_lead;
};

struct watched_cpu {
	uint32_t waiting; /* threads of the target */
	uint8_t softirq;  /* the one that runs, plus one; or 0 */
	struct open_interrupt hard;
	struct open_interrupt soft;
	uint64_t pressure; /* grows with the time in interrupts, and shrinks with the rest */
	uint64_t pressure_time;
	uint64_t delay_start; /* of the last one that ended here */
	uint64_t delay_end;
	struct pending_timer *period_timer; /* which the running thread may be yielding until */
	uint64_t period_timer_start;
};

struct pending_timer {
	uint32_t key; /* the low bits of its address; the lowest is set if the target started it */
	uint32_t yielder; /* the SCHED_DEADLINE thread whose next period it begins; or 0 */
	uint64_t expires;
};

struct watch {
	uint64_t trigger; /* see struct sched_settings */
	uint64_t read_until;
	uint64_t busy_until;
	uint64_t wall_offset;	/* of the wall clock from the monotonic one */
	uint64_t stepped_until; /* timers that fire before this may do so for a step of their clock
				 */
	uint64_t waiting_since; /* without a break, some thread or other */
	uint32_t waiting;	/* on all CPUs */
	uint32_t marks;		/* for the next sample */
	bool may_check_quota;
	size_t bytes_read; /* in this pass */
	size_t cpu_count;
	struct quota_counts quotas;
	uint32_t named_irqs[NAMED_IRQS]; /* since the last checkpoint, each plus one */
	struct instance instance;
	struct echoes echoes;
	struct pending_timer timers[TIMER_SLOTS];
	struct watched_threads threads;
	struct watched_cpu cpus[];
};

/* Takes the events up to `time` out of the kernel's buffer. */
void watch_catch_up(struct watch *watch, struct drain *drain, uint64_t time);

/* Whether a thread of the target waited for the CPU at a time that has just been caught up with. */
bool watch_was_awaited(const struct watch *watch, uint32_t cpu, uint64_t time);

/*
 * Once in a pass: counts the waiting threads afresh, since the table may have dropped one, and
 * fires the trigger for one that never gets to run.
 */
void watch_review(struct watch *watch, struct drain *drain);

#endif
