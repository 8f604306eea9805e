/* The code hits of each event, which goes by its profile_label(). */
#ifndef HOST_OUTPUT_ANNOTATE_EVENT_HITS_H
#define HOST_OUTPUT_ANNOTATE_EVENT_HITS_H

#include "host/output/annotate/code_hits.h"

struct named_hits {
	char *name;
	struct code_hits hits;
};

/* All zeros is the start. */
struct event_hits {
	VECTOR(struct named_hits) list; /* in the order of their first samples */
	bool counts_bodies;		/* see struct code_hits */
};

/* Takes what code_hits_add() takes. */
void event_hits_add(struct event_hits *events, const struct resolved *sample);

/* NULL if the event has no samples. The result lasts until the next event_hits_add(). */
struct named_hits *event_hits_find(const struct event_hits *events, const char *name);

void event_hits_free(struct event_hits *events);

#endif
