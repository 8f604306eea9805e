/*
 * --off-cpu with the ptrace sampler. The tracer reads a sleeping thread from /proc, which does not
 * wake it, and only once in each sleep. read/off_cpu_event.h says what the samples mean.
 */
#ifndef DEVICE_FEATURES_WAITS_SLEEPS_H
#define DEVICE_FEATURES_WAITS_SLEEPS_H

#include "device/recorder/event_plan.h"

int sleeps_add_event(struct event_plan *plan, struct error *err);

/* The hook adjust_events. */
int sleeps_adjust_event(void *settings, struct event_plan *plan, struct error *err);

#endif
