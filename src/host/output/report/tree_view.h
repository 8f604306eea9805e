/* Shows the call tree of one event, as the settings ask: drawn, as a table, or as whole stacks. */
#ifndef HOST_OUTPUT_REPORT_TREE_VIEW_H
#define HOST_OUTPUT_REPORT_TREE_VIEW_H

#include "host/output/report/report.h"
#include "host/output/table/tally.h"

/* `named` is NULL, or says by a row's index whether --symbol-filter names it. */
void tree_view_show(struct view *view, const struct report_settings *settings,
		    const struct sort_keys *keys, const struct tally_event *event,
		    const bool *named);

#endif
