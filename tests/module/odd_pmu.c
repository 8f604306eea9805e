// SPDX-License-Identifier: MIT
/*
 * The PMUs of a two-CPU big.LITTLE board, for a guest that has none, with the faults of real ones.
 * Every hardware event counts 2 a nanosecond on CPU 0, and 1 on CPU 1. A timer is the interrupt.
 */
#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define SHORTEST_TIMER 20000

/* A bit for each CPU whose counters interrupt. */
static unsigned int interrupts = 3;
module_param(interrupts, uint, 0644);

/* Whether it can leave out a mode, which Cortex-A5, A8 and A9 cannot. */
static bool excludes = true;
module_param(excludes, bool, 0644);

/* The address of perf_event_overflow(), which modules cannot link to. */
static unsigned long overflow;
module_param(overflow, ulong, 0444);

typedef int overflow_function(struct perf_event *, struct perf_sample_data *, struct pt_regs *);

static struct pmu kinds[2];

static int cpu_of(const struct pmu *pmu)
{
	return pmu - kinds;
}

static void read_count(struct perf_event *event)
{
	u64 now = ktime_get_ns();
	u64 counted = (now - local64_xchg(&event->hw.prev_count, now)) * (2 - cpu_of(event->pmu));

	if (event->hw.state)
		return;
	local64_add(counted, &event->count);
	local64_sub(counted, &event->hw.period_left);
}

static ktime_t time_left(struct perf_event *event)
{
	return max_t(s64, local64_read(&event->hw.period_left) / (2 - cpu_of(event->pmu)),
		     SHORTEST_TIMER);
}

static enum hrtimer_restart interrupt(struct hrtimer *timer)
{
	struct perf_event *event = container_of(timer, struct perf_event, hw.hrtimer);
	struct pt_regs *regs = get_irq_regs();
	struct perf_sample_data data;

	read_count(event);
	perf_sample_data_init(&data, 0, event->hw.last_period);
	event->hw.last_period = event->hw.sample_period;
	local64_set(&event->hw.period_left, event->hw.sample_period);
	if (regs && !(user_mode(regs) ? event->attr.exclude_user : event->attr.exclude_kernel) &&
	    ((overflow_function *)overflow)(event, &data, regs))
		return HRTIMER_NORESTART;
	if (!hrtimer_is_queued(timer))
		hrtimer_forward_now(timer, time_left(event));
	return hrtimer_is_queued(timer) ? HRTIMER_NORESTART : HRTIMER_RESTART;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE ||
	    (event->cpu >= 0 && event->cpu != cpu_of(event->pmu)))
		return -ENOENT;
	if (!excludes && (event->attr.exclude_kernel || event->attr.exclude_user))
		return -EOPNOTSUPP;
	hrtimer_init(&event->hw.hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	event->hw.hrtimer.function = interrupt;
	return 0;
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	local64_set(&event->hw.prev_count, ktime_get_ns());
	if (local64_read(&event->hw.period_left) <= 0)
		local64_set(&event->hw.period_left, event->hw.sample_period);
	if (is_sampling_event(event) && (interrupts & 1 << smp_processor_id()))
		hrtimer_start(&event->hw.hrtimer, time_left(event), HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop(struct perf_event *event, int flags)
{
	hrtimer_try_to_cancel(&event->hw.hrtimer);
	read_count(event);
	event->hw.state = PERF_HES_STOPPED;
}

static int add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START)
		start(event, flags);
	return 0;
}

static ssize_t cpus_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return sysfs_emit(text, "%d\n", cpu_of(dev_get_drvdata(device)));
}

static DEVICE_ATTR_RO(cpus);
static struct attribute *kind_attrs[] = { &dev_attr_cpus.attr, NULL };
ATTRIBUTE_GROUPS(kind);

static int __init odd_init(void)
{
	int status = 0;

	for (int cpu = 0; cpu < 2 && !status; cpu++) {
		kinds[cpu] = (struct pmu){ .module = THIS_MODULE,
					   .capabilities = PERF_PMU_CAP_EXTENDED_HW_TYPE,
					   .task_ctx_nr = perf_sw_context,
					   .attr_groups = kind_groups,
					   .event_init = event_init,
					   .add = add,
					   .del = stop,
					   .start = start,
					   .stop = stop,
					   .read = read_count };
		status = perf_pmu_register(&kinds[cpu], cpu ? "little" : "big", -1);
	}
	return status;
}

module_init(odd_init);
MODULE_DESCRIPTION("Two kinds of core, whose counters may not interrupt");
MODULE_LICENSE("Dual MIT/GPL");
