// SPDX-License-Identifier: MIT
/*
 * A module that is busy for so many milliseconds as are written to its parameter "spin". The tests
 * make others from it by replacing its name in the built file.
 */
#include <linux/ktime.h>
#include <linux/module.h>

static noinline void passing_work(void)
{
	for (volatile int i = 0; i < 20000; i++)
		continue;
}

static int spin(const char *text, const struct kernel_param *parameter)
{
	ktime_t end = ktime_add_ms(ktime_get(), simple_strtoul(text, NULL, 10));

	while (ktime_before(ktime_get(), end)) {
		passing_work();
		cond_resched();
	}
	return 0;
}

module_param_call(spin, spin, NULL, NULL, 0200);
MODULE_LICENSE("Dual MIT/GPL");
