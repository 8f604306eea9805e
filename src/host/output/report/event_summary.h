/* What stands above an event's table: its size, its measure, and how far its stacks can be trusted.
 */
#ifndef HOST_OUTPUT_REPORT_EVENT_SUMMARY_H
#define HOST_OUTPUT_REPORT_EVENT_SUMMARY_H

#include "host/output/report/report.h"
#include "host/output/table/tally.h"

/* Text, or members of the event's JSON object. */
void event_summary_show(struct view *view, const struct report_settings *settings,
			const struct tally_event *event);

/* A column for weights by the chosen measure. It has a title where it tells what no other does. */
struct column event_weight_column(const struct report_settings *settings, const char *key,
				  size_t offset);

#endif
