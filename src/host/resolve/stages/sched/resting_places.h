/*
 * Where a thread was while it was off its CPU. --sched takes a stack at one switch in many, so for
 * most sleeps this is a guess: the stack of earlier sleeps of the same kind, if those all agree.
 */
#ifndef HOST_RESOLVE_STAGES_SCHED_RESTING_PLACES_H
#define HOST_RESOLVE_STAGES_SCHED_RESTING_PLACES_H

#include "host/resolve/model/resolved.h"

/* Kinds of sleep. Any other number is the address of a futex. */
#define SLEEP_FOR_TIMER 1
#define SLEEP_FOR_OTHER 2

#define RESTING_KINDS 4

struct resting_places {
	struct stack fresh; /* taken since the thread last got a CPU, as it left; or empty */
	size_t count;
	struct {
		uint64_t kind;
		struct stack stack; /* empty once two have differed */
	} known[RESTING_KINDS];
};

/* For a sleep that has ended. Gives an empty stack if nothing is known. */
struct stack resting_place_of_sleep(struct resting_places *places, uint64_t kind, bool *is_guess);

#endif
