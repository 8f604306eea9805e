/* What the parts of watch.h share, as they look at one event. */
#ifndef DEVICE_FEATURES_SCHED_SEEN_EVENT_H
#define DEVICE_FEATURES_SCHED_SEEN_EVENT_H

#include "device/features/sched/watch.h"
#include "format/sched_marks.h"

#define THROTTLE_SUSPECT (500 * MICROSECOND) /* a wait this long may be due to a throttle */

struct seen_event {
	struct watch *watch;
	struct drain *drain;
	struct watched_cpu *cpu;
	const struct traced_event *event;
	struct trace_entry entry;
	uint64_t fields[MOST_TRACED_FIELDS];
};

struct watched_thread *seen_thread(const struct seen_event *seen, uint64_t tid);

/* With -C, only the target's waits for those CPUs are delays. */
bool thread_is_watched(struct drain *drain, const struct watched_thread *thread, uint64_t cpu);

/* Offers the event as a sample. format/sched_marks.h says what the numbers mean. */
void seen_store(const struct seen_event *seen, uint32_t marks, uint64_t weight, uint64_t address);

/* A delay has ended with this event. One that is long enough fires the trigger, once. */
void seen_delay(const struct seen_event *seen, struct watched_thread *thread, uint64_t delay);
void thread_fire_trigger(struct drain *drain, struct watched_thread *thread, uint64_t time,
			 uint64_t delay);

/* In switches.c. */

void switches_see_waking(const struct seen_event *seen, uint64_t tid, uint64_t cpu,
			 uint64_t address);
void switches_see_migration(const struct seen_event *seen);
void switches_see_switch(const struct seen_event *seen);

/* In interrupts.c. */

struct open_interrupt *interrupts_current(const struct seen_event *seen);
void interrupts_see_entry(const struct seen_event *seen);
void interrupts_see_exit(const struct seen_event *seen, struct open_interrupt *open);
void interrupts_see_timer_start(const struct seen_event *seen);
void interrupts_see_timer_expiry(const struct seen_event *seen);

/* With PREEMPT_RT a softirq can be preempted. It is stored in parts, each with an exit. */
void interrupts_suspend_softirq(const struct seen_event *seen);

/*
 * A SCHED_DEADLINE thread ends each period's work with sched_yield(). The kernel starts the timer
 * of its next period, and switches away from it as from a thread that wants to go on.
 */
bool interrupts_show_yield(const struct seen_event *seen);

#endif
