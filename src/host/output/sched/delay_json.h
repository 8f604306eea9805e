/* A delay's causes as every JSON output has them. docs/late.md lists the keys. */
#ifndef HOST_OUTPUT_SCHED_DELAY_JSON_H
#define HOST_OUTPUT_SCHED_DELAY_JSON_H

#include "base/json.h"
#include "host/resolve/model/delay.h"

/* Both add to an object that is open. The second is for a RESOLVED_DELAY or a RESOLVED_LOCK. */
void delay_put_priority(struct json *json, int priority);
void delay_put_members(struct json *json, const struct resolved *wait,
		       const struct explanation *explanation);

#endif
