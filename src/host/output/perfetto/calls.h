/* Turns a hardware trace's branches into nested slices on each thread's track. */
#ifndef HOST_OUTPUT_PERFETTO_CALLS_H
#define HOST_OUTPUT_PERFETTO_CALLS_H

#include "host/output/perfetto/tracks.h"

struct open_calls {
	uint64_t track;
	uint64_t time; /* of the last branch */
	/* The address of each call that has not returned, outermost first. */
	VECTOR(uint64_t) sites;
};

/* Start with { .tracks = ... }. */
struct call_slices {
	struct tracks *tracks;
	VECTOR(struct open_calls) threads; /* by id */
};

void calls_add_branch(struct call_slices *calls, const struct resolved *branch);

/* Ends the open calls of one thread, or of all for NULL, where their trace stops. */
void calls_end(struct call_slices *calls, const struct thread *thread);
void calls_free(struct call_slices *calls);

#endif
