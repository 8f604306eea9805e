/* What the page's snapshots were saved for, in the words of `report`. */
#ifndef HOST_OUTPUT_HTML_TRIGGERS_H
#define HOST_OUTPUT_HTML_TRIGGERS_H

#include "host/output/html/columns.h"
#include "host/resolve/resolver.h"

/* Writes the table "triggers": each line's text, the number of its trigger, and if it is a heading.
 */
void page_triggers_write(const struct resolver *resolver, struct page_data *data);

/*
 * Once the first input has ended: if it was saved for a delay, writes the table "trigger_delay",
 * with the thread, the duration, and the time of its end from `start_time`.
 */
void page_triggers_write_delay(const struct resolver *resolver, uint64_t start_time,
			       struct page_data *data);

#endif
