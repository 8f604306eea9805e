/* The events that a keeper only waited for. Their samples are moments, and make no profile. */
#ifndef HOST_RESOLVE_SESSION_TRIGGER_EVENTS_H
#define HOST_RESOLVE_SESSION_TRIGGER_EVENTS_H

#include "read/catalog.h"

/* Whether `keep --trigger` has asked for the event. */
bool event_is_trigger(const struct catalog *catalog, const struct stream_event *event);

/* Gives them ROLE_TIMELINE if the stream has anything else to show. Call it for each new event. */
void trigger_events_mark(struct catalog *catalog);

#endif
