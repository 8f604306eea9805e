// SPDX-License-Identifier: MIT
/*
 * A device that interrupts again as soon as it is served, for so many microseconds as are written
 * to the parameter "rage". It borrows a line that QEMU's PC leaves free.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/ktime.h>
#include <linux/module.h>

#define LINE 7
#define SERVICE_MICROSECONDS 200

static ktime_t end;

static irqreturn_t serve(int line, void *device)
{
	udelay(SERVICE_MICROSECONDS);
	if (ktime_before(ktime_get(), end))
		irq_inject_interrupt(line);
	return IRQ_HANDLED;
}

static int rage(const char *text, const struct kernel_param *parameter)
{
	end = ktime_add_us(ktime_get(), simple_strtoul(text, NULL, 10));
	return irq_inject_interrupt(LINE);
}

static const struct kernel_param_ops rage_operations = { .set = rage };
module_param_cb(rage, &rage_operations, NULL, 0200);

static int __init start(void)
{
	return request_irq(LINE, serve, 0, "storm", NULL);
}

module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
