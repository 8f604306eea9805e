/* Matches the events of the second recording with those of the first. */
#ifndef HOST_OUTPUT_DIFF_EVENT_MATCHING_H
#define HOST_OUTPUT_DIFF_EVENT_MATCHING_H

#include "host/output/common/output.h"

/*
 * Events are matched by name. Where each recording has only one, they are matched whatever their
 * names: cycles on one machine may be cpu-clock:u on another. All zeros is the start.
 */
struct event_matching {
	unsigned inputs_ended;
	const struct stream_event *only; /* of the first input */
	bool several;
	bool decided; /* the second input's events have been counted */
};

/* Gives `resolved`, with the first input's event in place of its match in the second. */
struct resolved event_matching_apply(struct event_matching *matching,
				     const struct output_context *context,
				     const struct resolved *resolved);

#endif
