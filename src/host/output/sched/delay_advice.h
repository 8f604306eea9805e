/* What may be done about a delay, by its chief cause. */
#ifndef HOST_OUTPUT_SCHED_DELAY_ADVICE_H
#define HOST_OUTPUT_SCHED_DELAY_ADVICE_H

#include "host/output/sched/worst_delays.h"
#include "host/output/trigger/story_lines.h"

void delay_write_advice(struct story_lines *out, const struct kept_delay *kept);

#endif
