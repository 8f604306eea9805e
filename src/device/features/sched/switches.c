/* Follows the threads of the target from their wake-ups and preemptions until they run. */
#include "device/features/sched/seen_event.h"

static void stop_waiting(struct watch *watch, struct watched_thread *thread)
{
	if (!thread->ready_since)
		return;
	watch->cpus[thread->cpu].waiting--;
	watch->waiting--;
	thread->ready_since = 0;
}

static void start_waiting(const struct seen_event *seen, struct watched_thread *thread,
			  uint64_t cpu, uint64_t since)
{
	struct watch *watch = seen->watch;

	stop_waiting(watch, thread);
	if (!thread->is_target || cpu >= watch->cpu_count)
		return;
	thread->ready_since = since;
	thread->cpu = (uint16_t)cpu;
	watch->cpus[cpu].waiting++;
	if (!watch->waiting++)
		watch->waiting_since = since;
}

void switches_see_waking(const struct seen_event *seen, uint64_t tid, uint64_t cpu,
			 uint64_t address)
{
	struct watched_thread *thread = seen_thread(seen, tid);
	uint64_t time = seen->entry.time, due = interrupts_current(seen)->timer_due;

	/* A timer that was set for the past is not late. The host knows when the sleep began. */
	uint64_t since = due && due < time ? max_u64(due, thread->asleep_since) : time;

	thread->was_woken_early = thread->asleep_since == AWAKE;
	if (thread->asleep_since != AWAKE && thread->tid != seen->entry.tid) {
		thread->asleep_since = AWAKE;
		start_waiting(seen, thread, cpu, since);
	}
	seen_store(seen, thread_is_watched(seen->drain, thread, cpu) ? 0 : SCHED_FOR_OUTSIDER,
		   due && due < time ? time - due : 0, address);
}

void switches_see_migration(const struct seen_event *seen)
{
	struct watched_thread *thread = seen_thread(seen, seen->fields[0]);

	if (thread->ready_since)
		start_waiting(seen, thread, seen->fields[1], thread->ready_since);
	seen_store(seen, 0, 0, 0);
}

void switches_see_switch(const struct seen_event *seen)
{
	struct watch *watch = seen->watch;
	struct watched_cpu *cpu = seen->cpu;
	uint64_t time = seen->entry.time;
	uint32_t marks = interrupts_show_yield(seen) ? SCHED_YIELDS : 0;
	bool sleeps = marks || (seen->fields[0] & STATE_NOT_READY);

	interrupts_suspend_softirq(seen);

	struct watched_thread *thread = seen_thread(seen, seen->entry.tid);
	uint64_t futex = sleeps ? thread->futex : 0;

	if (!thread_is_watched(seen->drain, thread, seen->entry.cpu))
		marks |= SCHED_FROM_OUTSIDER;
	stop_waiting(watch, thread);
	thread->asleep_since = sleeps ? time : AWAKE;
	if (!sleeps)
		start_waiting(seen, thread, seen->entry.cpu, time);
	thread = seen_thread(seen, seen->fields[1]);
	if (thread->was_woken_early && thread->asleep_since && thread->asleep_since != AWAKE)
		start_waiting(seen, thread, seen->entry.cpu, thread->asleep_since);
	if (!thread_is_watched(seen->drain, thread, seen->entry.cpu)) {
		marks |= SCHED_FOR_OUTSIDER;
		stop_waiting(watch, thread);
	}
	thread->was_woken_early = false;
	thread->asleep_since = AWAKE;
	cpu->softirq = thread->softirq;
	cpu->soft = (struct open_interrupt){ .since = thread->softirq ? time : 0 };
	cpu->hard = (struct open_interrupt){ 0 };
	if (thread->ready_since) {
		uint64_t delay = time - min_u64(thread->ready_since, time);

		cpu->delay_start = thread->ready_since;
		cpu->delay_end = time;
		stop_waiting(watch, thread);
		if (delay >= THROTTLE_SUSPECT && watch->may_check_quota &&
		    (int32_t)seen->fields[2] >= FIRST_NORMAL_PRIORITY) {
			watch->may_check_quota = false;
			quota_check(&watch->quotas, seen->drain, thread->tid, time - 1);
		}
		seen_delay(seen, thread, delay);
	}
	seen_store(seen, marks, 0, futex);
}
