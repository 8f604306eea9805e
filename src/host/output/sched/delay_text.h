/* Tells a delay, or a wait for a lock, as a short story: what happened in turn, and what may help.
 */
#ifndef HOST_OUTPUT_SCHED_DELAY_TEXT_H
#define HOST_OUTPUT_SCHED_DELAY_TEXT_H

#include "host/output/sched/worst_delays.h"
#include "host/output/trigger/story_lines.h"

/* Without `is_new` it leaves out the stacks and the advice, which a story like it has given. */
void delay_write_text(struct story_lines *out, const struct kept_delay *kept, bool is_new);

/* Whether two stories are of the same thread, for the same chief cause in the same place. */
bool delays_are_alike(const struct kept_delay *a, const struct kept_delay *b);

#endif
