/* The events that were given with --trigger. They are recorded too, to mark the moment. */
#ifndef DEVICE_MODES_KEEP_TRIGGERS_H
#define DEVICE_MODES_KEEP_TRIGGERS_H

#include "device/recorder/event_plan.h"

/* Before they are parsed: spells out "oom" and "crash", and joins a trigger to an equal -e. */
void triggers_prepare(struct event_arguments *arguments);

/* Feature hooks, which make each hit a sample that wakes the drain thread. */
int triggers_add_events(void *settings, struct event_plan *plan, struct error *err);
int triggers_adjust_events(void *settings, struct event_plan *plan, struct error *err);

bool triggers_include(const struct event_plan *plan, uint32_t event);
bool triggers_is_crash(const struct event_plan *plan, uint32_t event);

#endif
