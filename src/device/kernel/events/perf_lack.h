/*
 * Why perf events cannot be had. A lack is a text of two lines: the cause, which reads well after
 * "but", and the remedy.
 */
#ifndef DEVICE_KERNEL_EVENTS_PERF_LACK_H
#define DEVICE_KERNEL_EVENTS_PERF_LACK_H

#include <string.h>

#include "base/error.h"

/* Tries perf events on this thread. NULL if they open, or fail for a reason that is not lasting. */
const char *perf_lack_find(bool needs_stacks);

/* For printing the cause alone, with "%.*s". */
static inline int perf_lack_cause_length(const char *lack)
{
	return (int)(strchr(lack, '\n') - lack);
}

#define PERF_LACK_BY_CHOICE "--sampler ptrace does without them\nleave that out"

/* What some features need beside perf events. */
#define NEEDS_TRACEPOINTS " and CONFIG_EVENT_TRACING; tracing takes root"
#define NEEDS_KPROBES " and CONFIG_KPROBE_EVENTS; probes take root"
#define NEEDS_UPROBES " and CONFIG_UPROBE_EVENTS; probes take root"

/* Fails for `what`, which is named as the user typed it. `also` is such as " and CONFIG_X". */
int perf_lack_refuse(const char *lack, const char *what, const char *also, struct error *err);

/* The same, if there is a lack. */
int perf_lack_check(const char *command, struct error *err);

#endif
