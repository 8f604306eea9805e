/* The events that were given with --trigger. They are recorded too, to mark the moment. */
#ifndef DEVICE_MODES_KEEP_TRIGGERS_H
#define DEVICE_MODES_KEEP_TRIGGERS_H

#include "device/recorder/drain.h"

/* Before they are parsed: spells out "oom" and "crash", and joins a trigger to an equal -e. */
void triggers_prepare(struct event_arguments *arguments);

/*
 * In prepare(): chooses ptrace where only that can give a crash, and with ptrace takes the crash
 * out of `arguments`, which are the plan's. It is then up to the tracer.
 */
void triggers_choose_sampler(struct event_arguments *arguments, struct event_plan *plan);

/* Feature hooks, which make each hit a sample that wakes the drain thread. */
int triggers_add_events(void *settings, struct event_plan *plan, struct error *err);
int triggers_adjust_events(void *settings, struct event_plan *plan, struct error *err);

/* Puts the format of a crash that the tracer catches. */
void triggers_describe(struct drain *drain);

bool triggers_include(const struct event_plan *plan, uint32_t event);

/* For a sample of an event that triggers_include(). A crash is left to crash_fire(). */
void triggers_fire(struct drain *drain, uint32_t event, const struct sample *sample);

/* Fills in what drain_trigger() promises. `now` is on the events' clock. */
void triggers_complete(struct trigger_record *trigger, uint64_t now);

#endif
