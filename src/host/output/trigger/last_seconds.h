/* How busy a process was before a trigger, and with what, in a few spans of time. */
#ifndef HOST_OUTPUT_TRIGGER_LAST_SECONDS_H
#define HOST_OUTPUT_TRIGGER_LAST_SECONDS_H

#include "host/resolve/model/trigger_story.h"

#define MOST_STEPS 10
#define MOST_SPANS (2 * MOST_STEPS + 1) /* a pause may begin and end within steps */
#define HOTTEST_IN_SPAN 3

struct function_samples {
	const struct function *function;
	uint64_t samples;
};

struct busy_span {
	uint64_t start;
	uint64_t end;
	uint64_t samples;
	uint64_t cpu_time;
	struct function_samples hottest[HOTTEST_IN_SPAN]; /* those that are not used are zero */
};

/* Fills `spans`, the earliest first, and returns their number. A pause has no samples. */
size_t last_seconds_divide(const struct trigger_story *story, struct busy_span spans[MOST_SPANS]);

#endif
