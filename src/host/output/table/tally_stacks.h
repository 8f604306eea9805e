/*
 * The distinct stacks of one event of a tally, for call trees and for measures other than the
 * period. A stack is a path from the root of `paths`:
 *
 *   group   one for each set of the labels that come from samples, such as a thread's name
 *   start   one for each way in which stacks end
 *   frames  one or more, outermost first, each with its row of the tally
 */
#ifndef HOST_OUTPUT_TABLE_TALLY_STACKS_H
#define HOST_OUTPUT_TABLE_TALLY_STACKS_H

#include "host/output/common/call_tree.h"
#include "host/output/common/measure.h"
#include "host/output/common/time_shares.h"
#include "host/output/common/value_sums.h"

/* The low bits of a start's or a frame's key. Above them is an enum stack_end, or a row's index. */
enum path_mark {
	PATH_FRAME = 1 << 0,
	PATH_INLINED = 1 << 1,
	PATH_GUESSED = 1 << 2,
	PATH_CUT = 1 << 3, /* a start whose stacks lack their outer frames */
};

#define PATH_MARK_BITS 4
#define LEFT_OUT_STACK 0 /* stands for all samples that the filters reject */

struct tally_stack {
	uint32_t path;
	uint64_t samples;
	uint64_t weight; /* final after tally_stacks_complete() */
};

/* All zeros is the start. */
struct tally_stacks {
	struct call_tree paths;
	VECTOR(struct tally_stack) list;
	struct map numbers; /* by path: an index of `list` */
	struct time_shares time_shares;
	struct value_sums value_sums;
	uint64_t untimed_samples; /* under MEASURE_TIME: those whose event does not tell their time
				   */
	double unit;		  /* what a weight of 1 is worth; set by tally_stacks_complete() */
};

/* These two give a path: a stack's start, and one frame more. `frame` is NULL in an empty stack. */
uint32_t tally_stacks_start(struct tally_stacks *stacks, uint32_t group, const struct stack *stack);
uint32_t tally_stacks_step(struct tally_stacks *stacks, uint32_t parent, uint32_t row,
			   const struct frame *frame);

/* Counts a sample or a wait. The path of one that is left out is CALL_TREE_ROOT. */
void tally_stacks_count(struct tally_stacks *stacks, uint32_t path,
			const struct measure_choice *choice, const struct resolved *resolved);

void tally_stacks_complete(struct tally_stacks *stacks, enum measure measure);
void tally_stacks_free(struct tally_stacks *stacks);

static inline uint32_t path_parent(const struct tally_stacks *stacks, uint32_t path)
{
	return stacks->paths.nodes.items[path].parent;
}

/* A set of enum path_mark. The root and the groups have none. */
static inline unsigned path_marks(const struct tally_stacks *stacks, uint32_t path)
{
	const struct call_node *node = &stacks->paths.nodes.items[path];

	return node->parent == CALL_TREE_ROOT ? 0 : node->key & ((1U << PATH_MARK_BITS) - 1);
}

static inline bool path_is_frame(const struct tally_stacks *stacks, uint32_t path)
{
	return path_marks(stacks, path) & PATH_FRAME;
}

/* Of a frame. */
static inline uint32_t path_row(const struct tally_stacks *stacks, uint32_t path)
{
	return stacks->paths.nodes.items[path].key >> PATH_MARK_BITS;
}

/* Of a start. */
static inline enum stack_end path_end(const struct tally_stacks *stacks, uint32_t path)
{
	return (enum stack_end)path_row(stacks, path);
}

#endif
