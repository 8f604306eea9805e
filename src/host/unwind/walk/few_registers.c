#include "host/unwind/walk/few_registers.h"

#include "host/unwind/walk/calls.h"
#include "host/unwind/walk/guess.h"

/* How many return addresses on the stack are tried as that of a leaf's caller. */
#define MOST_TRIED 16
#define MOST_CALLS 64 /* of one function */

/* In a frame of a fixed size, the prologue shows how far the frame pointer is from the top. */
static bool step_by_prologue(const struct stack_walk *walk, const struct position *from,
			     struct position *to)
{
	const struct rule *rule = from->site.rule, *unused;
	struct position placed = *from;
	struct module_place place;
	int64_t distance;

	if (rule->kind < RULE_TABLE || rule->cfa.kind != TERM_SUM)
		return false;
	if (!frame_knows(&from->frame, rule->cfa.base)) {
		if (!position_place(walk, from, &place) ||
		    !code_distance_from_sp(walk->book->explorer, &place, rule->cfa.base, &distance))
			return false;
		frame_set(&placed.frame, rule->cfa.base,
			  from->frame.values[walk->process.target->sp] + (uint64_t)distance);
	}
	placed.frame.guessed = true;
	return step_by_rule(walk, rule, &placed, to) == STEPPED && is_return_address(to) &&
	       judge_caller(walk, from, to, &unused) != FIT_WRONG_CALL;
}

/*
 * `outer` follows a call of some function. Finds a call in that one which can lead to the leaf, and
 * from which a step, with the stack pointer `sp`, comes to `outer`.
 */
static bool find_call_below(const struct stack_walk *walk, const struct position *leaf,
			    const struct position *outer, uint64_t sp, struct position *to)
{
	uint64_t returns[MOST_CALLS];
	struct module_place place;
	enum fit best = FIT_OWN_STUB;

	if (!position_place(walk, outer, &place))
		return false;

	uint64_t bias = outer->frame.pc - without_isa_bit(place.module, place.address);

	for (size_t left = code_calls_of_callee(walk->book->explorer, &place, returns, MOST_CALLS);
	     left--;) {
		struct position caller, next;
		const struct rule *unused;
		enum fit fit;

		if (guess_return_to(walk, leaf, returns[left] + bias, sp, &caller) &&
		    (fit = judge_caller(walk, leaf, &caller, &unused)) > best &&
		    step_by_prologue(walk, &caller, &next) && next.frame.pc == outer->frame.pc) {
			best = fit;
			*to = caller;
		}
	}
	return best > FIT_OWN_STUB;
}

/* A leaf's caller is on no stack, but the call that led to that caller is. */
static bool step_from_leaf(const struct stack_walk *walk, const struct position *from,
			   struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	const struct rule *rule = from->site.rule;
	uint64_t sp = from->frame.values[target->sp] + (uint64_t)rule->cfa.offset, word;
	unsigned tried = 0;

	if (rule->return_address.kind != TERM_SUM || rule->cfa.base != target->sp)
		return false;
	for (uint64_t slot = sp; tried < MOST_TRIED && dump_read(&walk->dump, slot, &word);
	     slot += target->word_size) {
		struct position outer;

		if (!guess_return_to(walk, from, word, slot, &outer) || !is_return_address(&outer))
			continue;
		if (find_call_below(walk, from, &outer, sp, to))
			return true;
		tried++;
	}
	return false;
}

bool few_registers_step(const struct stack_walk *walk, const struct position *from,
			struct position *to)
{
	return step_by_prologue(walk, from, to) || step_from_leaf(walk, from, to);
}
