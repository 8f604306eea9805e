#include "host/resolve/model/delay.h"

const char *cause_kind_name(enum cause_kind kind)
{
	static const char *const names[] = { "thread", "irq", "softirq", "idle", "unknown" };

	return names[kind];
}

const char *delay_reason_name(enum delay_reason reason)
{
	static const char *const names[] = { "wakeup", "timer", "preempted", "interrupted" };

	return names[reason];
}
