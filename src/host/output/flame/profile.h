/*
 * Stacks merged by name into one tree: events at its root, then thread names, then functions.
 * Going by name merges different builds and machines.
 */
#ifndef HOST_OUTPUT_FLAME_PROFILE_H
#define HOST_OUTPUT_FLAME_PROFILE_H

#include "base/string_pool.h"
#include "host/output/common/call_tree.h"
#include "host/output/common/measure.h"
#include "host/output/common/output.h"
#include "host/output/common/periods.h"
#include "host/output/common/time_shares.h"
#include "host/output/common/value_sums.h"

#define PROFILE_NEEDS (NEEDS_STACKS | NEEDS_SYMBOLS | NEEDS_INLINES | NEEDS_CUT_ROOTS)

#define PICTURE_GRAIN 1000 /* fine enough that no stack is rounded out of a picture */

enum node_kind {
	NODE_GROUP, /* the root, an event or a thread */
	NODE_USER,
	NODE_INLINED,
	NODE_KERNEL,
	NODE_WAITING, /* any frame of a wait */
	NODE_CUT,     /* the root of stacks that were cut for one reason */
};

/* What a stack weighs by each measure. A wait adds only to the time. */
struct weights {
	uint64_t samples;
	uint64_t period;
	uint64_t time;
	uint64_t weighed; /* by MEASURE_WEIGHED or MEASURE_VALUE; set by profile_complete() */
};

static inline void weights_add(struct weights *sum, const struct weights *part)
{
	sum->samples += part->samples;
	sum->period += part->period;
	sum->time += part->time;
	sum->weighed += part->weighed;
}

/* One name in the tree, below one path of names. */
struct profile_step {
	unsigned stack : 29; /* the number of the stack that ends here, or 0 */
	unsigned kind : 3;   /* an enum node_kind, as it was first seen */
};

/*
 * A run of steps, each the only child of the one before, in which no stack ends before the last.
 * So they all weigh the same, and there are at most two nodes for a stack, however deep it is.
 * A NODE_GROUP is a run of its own.
 */
struct profile_node {
	struct weights total;
	uint32_t first_step;
	uint32_t last_step;
	uint32_t parent;      /* a node with a lower number */
	uint32_t first_child; /* 0 where there is none; children are in the order of their names */
	uint32_t next_sibling;
};

struct profile {
	struct call_tree tree; /* keyed by the numbers of `names` */
	struct string_pool names;
	VECTOR(struct profile_step) steps; /* indexed like the tree's nodes */
	VECTOR(struct weights) stacks;	   /* number 0 weighs nothing */
	VECTOR(uint32_t) function_names;   /* by function id: a name's number plus 1 */
	/* What a sample of its event's mean period weighs, where periods differ. 0 stands for 1. */
	uint64_t grain;
	VECTOR(struct periods) periods; /* by the number of an event's name */
	bool periods_differ;		/* within any event */
	struct time_shares time_shares;
	const char *value_key; /* what MEASURE_VALUE sums, or NULL; see profile_choose() */
	struct value_sums value_sums;
	struct value_keys value_keys;
	uint64_t lost;
	uint64_t waits;
	uint64_t untimed_samples; /* those whose event does not tell their time */

	/* Those of the last sample, which the next is likely to share. */
	uint32_t event_step;
	uint32_t thread_step;

	/* Set by profile_complete(). */
	VECTOR(struct profile_node) nodes; /* the root is the first */
	uint32_t top; /* the node below which to show: the event if it is the only one */
	enum measure measure;
	double unit; /* what a weight of 1 is worth under MEASURE_VALUE */
};

void profile_start(struct profile *profile);

/* For an output with --weight: call the first before any sample, and the second after the last. */
void profile_choose(struct profile *profile, const struct measure_choice *choice);
int profile_check_choice(const struct profile *profile, struct error *err);

/* Takes samples, waits and losses, and ignores the rest. */
void profile_add(struct profile *profile, const struct resolved *resolved);

/*
 * For a caller that keeps the weights itself: adds a stack as one sample, with no thread's name.
 * Gives its number.
 */
uint32_t profile_add_stack(struct profile *profile, const char *event, const struct stack *stack);

/*
 * Works out the totals, the order and the measure: `asked`, or else time if there were waits, or
 * else `usual` where that makes sense.
 */
void profile_complete(struct profile *profile, enum measure asked, enum measure usual,
		      const struct notifier *notifier);

void profile_free(struct profile *profile);

static inline const char *profile_name(const struct profile *profile, uint32_t step)
{
	return step ? profile->names.strings.items[profile->tree.nodes.items[step].key] : "all";
}

/* The number of the stack that ends in a node, or 0. */
static inline uint32_t profile_stack_of(const struct profile *profile, size_t node)
{
	return profile->steps.items[profile->nodes.items[node].last_step].stack;
}

static inline uint64_t profile_weigh(const struct profile *profile, const struct weights *weights)
{
	if (profile->measure == MEASURE_SAMPLES)
		return weights->samples;
	if (profile->measure == MEASURE_WEIGHED || profile->measure == MEASURE_VALUE)
		return weights->weighed;
	return profile->measure == MEASURE_PERIOD ? weights->period : weights->time;
}

#endif
