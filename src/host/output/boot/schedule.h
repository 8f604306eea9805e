/* The part of a timeline that turns samples and context switches into spans and stacks. */
#ifndef HOST_OUTPUT_BOOT_SCHEDULE_H
#define HOST_OUTPUT_BOOT_SCHEDULE_H

#include "host/output/boot/timeline.h"

struct cpu_state {
	uint64_t since; /* its last switch, or 0 */
	uint32_t tid;
};

struct thread_schedule {
	const struct thread *thread;
	uint64_t asleep_since; /* or 0 */
	enum activity activity;
	uint32_t stack;
};

void schedule_see_thread(struct timeline *timeline, const struct thread *thread);
void schedule_add_sample(struct timeline *timeline, const struct resolved *sample);
void schedule_add_switch(struct timeline *timeline, const struct resolved *sample);

/* One of the ptrace sampler's estimates. */
void schedule_add_sleep(struct timeline *timeline, const struct resolved *sleep);

/* Ends what was still going on. */
void schedule_complete(struct timeline *timeline);

/* A tracepoint's field, or a null value. */
struct value field_named(const struct resolved *sample, const char *name);

#endif
