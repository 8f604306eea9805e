#include "host/resolve/session/trigger_events.h"

#include "base/text.h"

/* Since 0.1.0, a keeper has had the kernel wake it for each hit of a trigger, and for little else.
 */
bool event_is_trigger(const struct catalog *catalog, const struct stream_event *event)
{
	return event->attr.wakeup_events == 1 && !event->attr.watermark && !catalog->from_perf &&
	       (event->roles & ROLE_SAMPLED);
}

/* A keeper wakes for hardware errors even where they are no trigger. */
static bool is_hardware_error(const struct stream_event *event)
{
	return text_after(event->name, "mce:") || text_after(event->name, "ras:");
}

void trigger_events_mark(struct catalog *catalog)
{
	bool has_profile = false;

	for (size_t i = 0; i < catalog->events.count; i++) {
		const struct stream_event *event = catalog->events.items[i];

		has_profile |= event && (event->roles & ~(uint32_t)ROLE_TRACKING) &&
			       !event_is_trigger(catalog, event);
	}
	for (size_t i = 0; has_profile && i < catalog->events.count; i++) {
		struct stream_event *event = catalog->events.items[i];

		if (event && event_is_trigger(catalog, event) && !is_hardware_error(event))
			event->roles |= ROLE_TIMELINE;
	}
}
