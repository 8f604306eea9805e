/* What the page's snapshots were saved for, in the words of `report`. */
#ifndef HOST_OUTPUT_HTML_TRIGGERS_H
#define HOST_OUTPUT_HTML_TRIGGERS_H

#include "host/output/html/columns.h"
#include "host/resolve/resolver.h"

/* Writes the table "triggers": each line's text, the number of its trigger, and if it is a heading.
 */
void page_triggers_write(const struct resolver *resolver, struct page_data *data);

#endif
