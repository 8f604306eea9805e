/* Applies the options of a hardware trace to the events. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_AUX_EVENTS_H
#define DEVICE_FEATURES_HARDWARE_TRACE_AUX_EVENTS_H

#include "device/features/hardware_trace/aux_unit.h"

/* Gives trace units' events their role, before the options that are for sampled ones apply. */
int aux_events_mark(void *settings, struct event_plan *plan, struct error *err);

/* After they have: completes the events, and counts the areas into the memory plan. */
int aux_events_adjust(void *settings, struct event_plan *plan, struct error *err);

/* What the options come to. It can fail only before aux_events_adjust() has succeeded. */
int aux_events_setup(const struct hardware_trace_settings *asked, struct event_plan *plan,
		     struct aux_setup *setup, struct error *err);

#define THREAD_RING_SIZE (16 * KIB) /* beside a thread's area, for the records about it */

#endif
