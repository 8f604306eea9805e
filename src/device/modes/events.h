/* The kinds of event that this build has. */
#ifndef DEVICE_MODES_EVENTS_H
#define DEVICE_MODES_EVENTS_H

#include "device/kernel/events/event_provider.h"

extern const struct event_catalog linked_events;

#endif
