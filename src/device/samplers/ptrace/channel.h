/* The memory that the recorder and the tracer share. It has the same address in both. */
#ifndef DEVICE_SAMPLERS_PTRACE_CHANNEL_H
#define DEVICE_SAMPLERS_PTRACE_CHANNEL_H

#include "device/output/staging.h"
#include "format/own_records.h"

/* What the recorder wants. It only ever moves on. */
enum tracer_phase {
	TRACER_WAITS,
	TRACER_TRACKS, /* tasks */
	TRACER_SAMPLES,
};

/* The kinds of entries in the queue. */
enum tracer_entry {
	ENTRY_SAMPLE, /* a struct sample, and then what it points to */
	ENTRY_RECORD,
	ENTRY_NOTICE, /* text for the user */
};

struct tracer_channel {
	/* The recorder writes these. */
	uint64_t began; /* when the sampling did; it is set before the phase */
	atomic_uint phase;
	atomic_uint stride;
	atomic_uint dump_limit; /* the memory plan may shrink dumps after the tracer has started */

	/* The tracer adds to these, and the recorder takes them. */
	atomic_uint losses[LOSS_CAUSE_COUNT];
	atomic_uint is_woken; /* the tracer has written to its pipe since the last drain began */

	struct staging queue; /* from the tracer */
	uint64_t queue_memory[];
};

#endif
