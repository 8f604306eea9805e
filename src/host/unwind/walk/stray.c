#include "host/unwind/walk/stray.h"

#include "host/unwind/walk/guess.h"

static enum stack_end return_as_called(const struct stack_walk *walk, const struct position *from,
				       struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	uint64_t sp = from->frame.values[target->sp], address;

	if (target->link != NO_REGISTER) {
		if (!frame_knows(&from->frame, target->link))
			return STACK_NO_REGISTERS;
		address = from->frame.values[target->link];
	} else if (dump_read(&walk->dump, sp, &address)) {
		sp += target->word_size;
	} else {
		return walk->dump.is_short && sp == walk->dump.start ? STACK_DUMP_SHORT
								     : STACK_DUMP_EXHAUSTED;
	}
	return guess_return_to(walk, from, address, sp, to) ? STEPPED : STACK_BAD_FRAME;
}

enum verdict {
	REFUTED,
	UNTESTED,
	BORNE_OUT
};

/*
 * A function that has popped an overwritten return address leaves its own last call in the link
 * register. Its frame is gone by then, so a step from that call finds no caller that fits.
 */
static enum verdict test_next_step(const struct stack_walk *walk, const struct position *caller)
{
	const struct rule *rule = caller->site.rule, *unused;
	struct position next;
	enum stack_end end;

	if (rule->kind < RULE_TABLE)
		return UNTESTED;
	end = step_by_rule(walk, rule, caller, &next);
	if (end != STEPPED)
		return end == STACK_BAD_FRAME ? REFUTED : UNTESTED;
	/* Following the paths of Thumb code may miss one, where instructions look like constants.
	 */
	if (next.site.rule->not_called || calls_start_of(walk, caller, &next))
		return BORNE_OUT;
	return judge_caller(walk, caller, &next, &unused) <= FIT_WRONG_CALL ? REFUTED : BORNE_OUT;
}

enum stack_end stray_step(const struct stack_walk *walk, const struct position *from,
			  struct position *to)
{
	enum stack_end end = return_as_called(walk, from, to);
	const struct rule *unused;
	enum verdict verdict;

	if (end != STEPPED)
		return end;
	/* A direct call fits if its function can end in a jump through a pointer: a tail call. */
	if (judge_caller(walk, from, to, &unused) <= FIT_WRONG_CALL)
		return STACK_BAD_FRAME;
	verdict = test_next_step(walk, to);
	if (verdict == REFUTED)
		return STACK_BAD_FRAME;
	to->frame.guessed =
		from->frame.guessed || verdict == UNTESTED || !follows_indirect_call(walk, to);
	return STEPPED;
}
