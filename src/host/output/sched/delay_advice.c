#include "host/output/sched/delay_advice.h"

#include "base/text.h"

/* A CPU takes some microseconds to switch or to wake, whatever is done. */
#define WORTH_ADVICE (200 * MICROSECOND)

static const char *advice_on_thread(const struct cause *cause, int priority)
{
	if (text_equal(cause->name, "perflet"))
		return priority_is_realtime(priority)
			       ? "That is the recorder. Start it on another CPU with taskset."
			       : "That is the recorder. Give the waiter a real-time priority, or "
				 "start perflet on another CPU with taskset.";
	if (!priority_is_realtime(priority) && !priority_is_realtime(cause->priority))
		return "They share the CPU as normal threads. Give the waiter a real-time priority "
		       "with chrt, or a CPU of its own.";
	if (cause->priority <= priority)
		return "That thread ranks as high or higher. Shorten its work, lower its priority, "
		       "or move one of them to another CPU.";
	return "That thread ranks lower and did not give way: it was in the kernel, with "
	       "preemption or interrupts off. Avoid that call, or use PREEMPT_RT.";
}

static const char *advice_on_late_timer(const struct delay *delay)
{
	if (!delay->timer_is_soft)
		return "The timer could not fire. Either that thread had interrupts off, or a "
		       "hypervisor or firmware had the CPU.";
	if (!priority_is_realtime(delay->priority))
		return "With PREEMPT_RT, a normal thread's timer waits for a kernel thread that "
		       "ranks below that one. Give the waiter a real-time priority above it, with "
		       "chrt.";
	return "With PREEMPT_RT, a timerfd or a POSIX timer waits for the kernel's ktimers or "
	       "ksoftirqd thread, which that one kept from running. Sleep with clock_nanosleep(), "
	       "or raise the kernel thread's priority.";
}

static const char *advice_on(const struct cause *cause, int priority)
{
	switch (cause->kind) {
	case CAUSE_THREAD:
		return advice_on_thread(cause, priority);
	case CAUSE_IRQ:
		if (cause->thread)
			return "Rank the waiter above that thread, or move the interrupt to "
			       "another CPU in /proc/irq.";
		if (text_after(cause->name, "call_function"))
			return "Another CPU asked for that, as one does to flush a TLB or to wake "
			       "a "
			       "thread. It cannot be moved.";
		return cause->detail || text_equal(cause->name, "local_timer")
			       ? "Those are timers, which fire on the CPU that set them. Run "
				 "their owner on another CPU."
			       : "Move the interrupt to another CPU in /proc/irq, or boot with "
				 "threadirqs and rank the waiter above it.";
	case CAUSE_SOFTIRQ:
		return "A softirq runs where it was raised. Move its source to another CPU, or "
		       "with PREEMPT_RT rank the waiter above its thread.";
	case CAUSE_IDLE:
		if (cause->throttle == THROTTLE_CGROUP)
			return "The cgroup had used up its quota. Raise its cpu.max, or take the "
			       "waiter out of it.";
		if (cause->throttle && priority == DEADLINE_PRIORITY)
			return "The thread had used up its runtime for the period. Shorten its "
			       "work, "
			       "or raise its sched_runtime.";
		if (cause->throttle)
			return "Real-time threads had used up their share of the CPU. Find the one "
			       "that does not sleep, or raise kernel.sched_rt_runtime_us.";
		return "That is a deep idle state, firmware or a hypervisor. To rule the first "
		       "out, hold /dev/cpu_dma_latency open with 0 written to it.";
	default:
		return NULL;
	}
}

void delay_write_advice(struct story_lines *out, const struct kept_delay *kept)
{
	const struct explanation *explanation = &kept->explanation;
	const char *advice = NULL;

	if (explanation->inverter)
		advice = "A thread below the waiter kept the holder from running. Make the lock "
			 "inherit priority (PTHREAD_PRIO_INHERIT), or do not share it. If it is a "
			 "condition variable, a semaphore or a join, rank the holder higher.";
	else if (!explanation->cause_count || kept->item.duration < WORTH_ADVICE)
		return;
	else if (explanation->causes->kind == CAUSE_THREAD &&
		 kept->delay.timer_late > kept->item.duration / 2)
		advice = advice_on_late_timer(&kept->delay);
	else
		advice = advice_on(explanation->causes, explanation->holder_count
								? explanation->holders[0].priority
								: kept->delay.priority);
	/* A line for each sentence. */
	for (const char *end; advice; advice = end ? end + 2 : NULL) {
		end = strstr(advice, ". ");
		story_line(out, "  %.*s", end ? (int)(end - advice) + 1 : (int)strlen(advice),
			   advice);
	}
}
