// SPDX-License-Identifier: MIT
/* Now and then the CPU stands still on its way out of idle, as a hypervisor or firmware can make
 * it. */
#include <linux/delay.h>
#include <linux/module.h>
#include <trace/events/power.h>

#define EXITS_APART 25
#define STALL_MILLISECONDS 6

static void see_idle(void *unused, unsigned int state, unsigned int cpu)
{
	static unsigned int exits;
	unsigned long flags;

	if (state != PWR_EVENT_EXIT || ++exits % EXITS_APART)
		return;
	/* An interrupt in the middle makes it look as if the CPU had chosen to stay idle. */
	for (int half = 0; half < 2; half++) {
		local_irq_save(flags);
		mdelay(STALL_MILLISECONDS / 2);
		local_irq_restore(flags);
	}
}

static int __init start(void)
{
	return register_trace_cpu_idle(see_idle, NULL);
}

static void __exit stop(void)
{
	unregister_trace_cpu_idle(see_idle, NULL);
	tracepoint_synchronize_unregister();
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("Dual MIT/GPL");
