/* What lies behind the rows of the hot table: their functions, who calls those, and where. */
#ifndef CMD_HOST_TOP_HOT_DETAILS_H
#define CMD_HOST_TOP_HOT_DETAILS_H

#include "host/output/annotate/event_hits.h"
#include "host/output/table/tally.h"

struct hot_details {
	/*
	 * Its keys are the table's, followed by the module and the symbol if those lack a symbol.
	 * It has no keys if there is no room for that, and then counts nothing.
	 */
	struct sample_tally tally;
	struct event_hits events;
	bool restarted; /* the tally has been emptied at least once */
};

/* Returns the enum needs of the details. */
unsigned hot_details_start(struct hot_details *details, const struct sort_keys *table_keys);
void hot_details_free(struct hot_details *details);

void hot_details_add(struct hot_details *details, const struct resolved *resolved);

/* As hot_tally_fade() does. */
void hot_details_fade(struct hot_details *details);

/*
 * Empties the tally if it has grown too large, as it does with a row for each of many processes.
 * Its labels are then gone.
 */
void hot_details_trim(struct hot_details *details);

/* The samples of an event, or NULL. */
const struct code_hits *hot_details_hits(const struct hot_details *details, const char *event);

/* The hottest function that has the module and the symbol among a row's labels, or NULL. */
const struct function *hot_details_function(const struct hot_details *details, const char *event,
					    const char *const *labels);

#endif
