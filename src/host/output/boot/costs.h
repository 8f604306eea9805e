/*
 * Blames a boot's time on processes. One that its parent waited for costs its whole life, less what
 * its children and pipes took. Any other costs its CPU time and I/O wait, and its own sleeps if it
 * ended. So a daemon that idles costs nothing, and neither does a shell for what it runs.
 */
#ifndef HOST_OUTPUT_BOOT_COSTS_H
#define HOST_OUTPUT_BOOT_COSTS_H

#include "host/output/boot/timeline.h"

/*
 * One entry of the blame: all processes that have the same name, and ancestors of the same names.
 */
struct cost {
	uint64_t time;
	uint64_t cpu;
	uint64_t io_wait;
	uint64_t runs;
	const char *path; /* "init > rcS > S40network > udhcpc" */
	const struct boot_process *dearest;
	uint64_t dearest_time;
};

struct costs {
	VECTOR(struct cost) items; /* the highest first */
	struct string_pool paths;
	/* Process 1 runs throughout, so it is an item only if it outweighs all others. */
	uint64_t init_cpu;
	uint64_t recorder_cpu; /* perflet's own, which is in no item */
};

/* Start with zeros. */
void costs_compute(struct costs *costs, const struct timeline *timeline);
void costs_free(struct costs *costs);

#define MOST_COST_FRAMES 128

/* The stack where most of a cost's time went. */
struct cost_stack {
	enum activity activity;
	const struct frame *frames[MOST_COST_FRAMES]; /* outermost first */
	uint64_t times[MOST_COST_FRAMES];	      /* spent in each, with what it called */
	size_t count;
};

void cost_find_stack(const struct cost *cost, const struct timeline *timeline,
		     struct cost_stack *stack);

#endif
