/* What a keeper has the ptrace sampler's tracer do: catch crashes, and repeat mappings. */
#ifndef DEVICE_MODES_KEEP_TRACER_WORK_H
#define DEVICE_MODES_KEEP_TRACER_WORK_H

#include <stdatomic.h>

#include "device/modes/keep/ration.h"
#include "device/modes/keep/tracer_faults.h"

#define CRASH_TYPE 1 /* the id of the tracepoint that the tracer stands in for */

/* The raw data of a crash's sample. triggers.c has the format of the part that is stored. */
struct crash_fields {
	int32_t type;
	int32_t signal;
	int32_t code;
	struct crash_cause cause;
};

#define CRASH_FIELDS_STORED 12

/* The context of the hooks, in memory that the keeper and the tracer share. */
struct tracer_work {
	uint32_t crash_event;	    /* that of the other threads' stacks is the next */
	atomic_uint checkpoints;    /* the keeper counts them, once it has filled `partial` */
	unsigned checkpoints_known; /* the tracer's */
	uint64_t partial[RATION_PID_BITS / 64]; /* as the ration's */
	struct traced_faults faults;		/* the tracer's */
};

/* The hooks of struct tracer_wishes. */
void tracer_work_see_stop(struct tracer *tracer, struct traced_task *task, int status);
uint64_t tracer_work_before_wait(struct tracer *tracer, uint64_t due);

#endif
