/* How a timeline shows an item as a slice or an instant: by a title and a list of named values. */
#ifndef HOST_OUTPUT_COMMON_DETAILS_H
#define HOST_OUTPUT_COMMON_DETAILS_H

#include "host/output/common/delay_words.h"

#define DETAILS_LIMIT 64

/* The values last as long as both the item and this. */
struct details {
	struct value items[DETAILS_LIMIT];
	size_t count;
	struct delay_words delay;
};

const char *details_title(const struct resolved *resolved);
void details_collect(const struct resolved *resolved, struct details *details);

/* Whether the result of the system call of this name reads best in hex. */
bool call_returns_address(const char *call);

static inline uint64_t details_start_time(const struct resolved *resolved)
{
	return resolved->time - min_u64(resolved->duration, resolved->time);
}

#endif
