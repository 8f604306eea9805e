/* Judges whether a word is a return address, by the call instruction before it. */
#ifndef HOST_UNWIND_WALK_CALLS_H
#define HOST_UNWIND_WALK_CALLS_H

#include "host/unwind/walk/step.h"

#define SEARCHED_STACKS 256

/* What reading the code has shown so far. All zeros is an empty one. */
struct call_memory {
	struct map calls;
	struct map reaches;
	struct map inferred;
	/* Frames above which a dump held no others, as far as `end`. */
	struct searched_stack {
		uint64_t key;
		uint64_t end;
	} searched[SEARCHED_STACKS];
};

void call_memory_free(struct call_memory *memory);

/* How well a supposed caller fits its callee, from worst to best. */
enum fit {
	FIT_NO_CALL,
	FIT_WRONG_CALL, /* it calls something else */
	FIT_OWN_STUB,	/* it calls a PLT stub, which seldom leads back into its own module */
	FIT_UNCHECKED,	/* its code is not at hand */
	FIT_POSSIBLE,	/* the call is indirect, or goes on by ways that cannot be followed */
	FIT_PROVEN,	/* the call leads to where the callee is */
};

/* With FIT_PROVEN, `rule` is the callee's, as read from the start that the call shows. */
enum fit judge_caller(const struct stack_walk *walk, const struct position *callee,
		      const struct position *caller, const struct rule **rule);

/* Whether the call before a return address goes through a pointer. */
bool follows_indirect_call(const struct stack_walk *walk, const struct position *position);

/* Whether the call before `caller` goes straight to the start of the callee's function. */
bool calls_start_of(const struct stack_walk *walk, const struct position *callee,
		    const struct position *caller);

/* What the instructions say of a frame whose rule has failed: a RULE_INFERRED, or NULL. */
const struct rule *second_opinion(const struct stack_walk *walk, const struct position *position);

/* False only where the code shows that nothing returns to this position. */
static inline bool is_return_address(const struct position *position)
{
	return !position->site.rule->follows_no_call;
}

#endif
