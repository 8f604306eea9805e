#include "host/unwind/walk/step.h"

#include "host/unwind/book/derive.h"
#include "host/unwind/tables/table_rule.h"
#include "host/unwind/walk/few_registers.h"
#include "host/unwind/walk/guess.h"
#include "host/unwind/walk/kernel_pages.h"
#include "host/unwind/walk/roots.h"
#include "host/unwind/walk/stray.h"

#define NOT_READ UINT64_MAX /* tells a failed step from a return address of zero */

bool step_arrive(const struct stack_walk *walk, bool after_call, struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	struct frame_state *frame = &to->frame;
	const uint64_t stored = frame->pc;

	frame->after_call = after_call;
	frame->is_compact = frame->pc & target->isa_bit;
	frame->pc &= walk->code_address_mask;
	to->site = rule_book_site(walk->book, &walk->process, frame);
	/* A signature takes all the bits that the kernel's address width leaves free. */
	for (const uint8_t *width = target->address_widths; !to->site.mapping && width && *width;
	     width++) {
		frame->pc &= bit(*width) - 1;
		to->site = rule_book_site(walk->book, &walk->process, frame);
	}
	/* A wild pointer's high bits are no signature. */
	if (is_stray(to))
		frame->pc = stored;
	frame_set(frame, target->pc, frame->pc);
	return to->site.mapping && to->site.rule->kind != RULE_STRAY;
}

static enum stack_end apply(const struct stack_walk *walk, const struct rule *rule,
			    const struct position *from, struct frame_state *caller)
{
	const struct unwind_target *target = walk->process.target;
	struct frame_state frame;
	struct module_place place;

	if (from->frame.sp_too_low && rule->is_simple && rule->frame_pointer_term &&
	    rule->cfa.base == target->sp) {
		/* The frame pointer leads to this function's own record, which places its frame. */
		frame = from->frame;
		frame.values[target->sp] =
			frame.values[target->frame_pointer] -
			(uint64_t)rule->terms[rule->frame_pointer_term - 1].offset -
			(uint64_t)rule->cfa.offset;
		return rule_apply(rule, target, &walk->dump, &frame, caller);
	}
	if (walk->book->never_remembers && rule->kind == RULE_TABLE &&
	    position_place(walk, from, &place))
		return table_step(place.module, place_instruction(&place), rule, &walk->dump,
				  &from->frame, caller);
	return rule_apply(rule, target, &walk->dump, &from->frame, caller);
}

enum stack_end step_by_rule(const struct stack_walk *walk, const struct rule *rule,
			    const struct position *from, struct position *to)
{
	unsigned sp = walk->process.target->sp;
	enum stack_end end;

	to->frame.pc = NOT_READ;
	end = apply(walk, rule, from, &to->frame);
	if (end != STEPPED)
		return end;
	to->frame.sp_too_low = false;
	to->frame.guessed |= rule->kind == RULE_INFERRED;
	if (!frame_knows(&to->frame, sp))
		return STACK_BAD_FRAME;
	/* The signal may be for that very address. A frame that was guessed may be none at all. */
	if (!step_arrive(walk, !rule->is_signal_frame, to))
		return is_stray(to) && rule->kind != RULE_INFERRED && from->frame.after_call
			       ? STEPPED
			       : STACK_BAD_FRAME;
	if (rule->is_signal_frame || to->frame.values[sp] > from->frame.values[sp])
		return STEPPED;
	/* A root may call the function that follows it, whose start is then the return address. */
	return to->frame.values[sp] == from->frame.values[sp] &&
			       (to->frame.pc != from->frame.pc ||
				(to->site.rule->kind == RULE_OUTERMOST && !from->frame.after_call))
		       ? STEPPED
		       : STACK_BAD_FRAME;
}

/* The rule of assembly code that has opened a table entry and described nothing in it. */
static bool is_default_rule(const struct rule *rule, const struct unwind_target *target)
{
	return target->link == NO_REGISTER && rule->is_simple && !rule->term_count &&
	       rule->cfa.base == target->sp && rule->cfa.offset == target->word_size;
}

static bool step_by_instructions(const struct stack_walk *walk, const struct position *from,
				 struct position *to)
{
	const struct rule *rule = second_opinion(walk, from);
	struct position caller;

	if (!rule || step_by_rule(walk, rule, from, &caller) != STEPPED ||
	    !is_return_address(&caller))
		return false;
	*to = caller;
	return true;
}

/*
 * A throw ends by overwriting its own return address: with a copy of the one that leads into the
 * catching function, then with the landing pad. That function's frame lies further up.
 */
static bool catches_a_throw(const struct stack_walk *walk, const struct position *position)
{
	uint64_t slot = position->frame.values[walk->process.target->sp], word;

	if (!position->frame.after_call)
		return false;
	for (; dump_read(&walk->dump, slot, &word); slot += walk->dump.word_size)
		if (word == position->frame.pc)
			return true;
	return !is_return_address(position);
}

/*
 * On 32-bit ARM a thread's first floating-point instruction traps, and a sample in the kernel's
 * handler has the pc past it, although it has not run. It is usually a prologue's VPUSH, so the
 * frame is a few doubles smaller than its rule says, and the link register is still the caller's.
 */
static bool step_from_trapped_push(const struct stack_walk *walk, const struct position *from,
				   struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	struct position pushed = *from, caller;

	if (from->frame.after_call || !frame_knows(&from->frame, target->link))
		return false;
	for (unsigned size = 0; size < target->trapped_push; size += sizeof(double)) {
		pushed.frame.values[target->sp] -= sizeof(double);
		if (step_by_rule(walk, from->site.rule, &pushed, &caller) == STEPPED &&
		    (caller.frame.pc | 1) == (from->frame.values[target->link] | 1) &&
		    is_return_address(&caller)) {
			*to = caller;
			return true;
		}
	}
	return false;
}

/* Doubts a frame's claim to have no caller. Where guesses led to the frame, it takes more proof. */
static enum stack_end test_claim(const struct stack_walk *walk, const struct position *from,
				 struct position *to, bool is_guessed)
{
	bool is_root;

	if (step_by_instructions(walk, from, to))
		return STEPPED;
	if (roots_never_returns(walk, from))
		is_root = !is_guessed || !roots_has_frames_above(walk, from);
	else if (roots_is_out_of_sight(walk, from))
		return STACK_DUMP_EXHAUSTED;
	else
		is_root = !is_guessed && !roots_has_frames_above(walk, from);
	return is_root ? STACK_COMPLETE : guess_caller(walk, from, to);
}

/* musl on riscv64 starts by jumps, and keeps whatever the link register held at exec. */
static bool returns_to_kernel(const struct stack_walk *walk, const struct position *from,
			      const struct frame_state *caller)
{
	return walk->process.target->link != NO_REGISTER && caller->pc != NOT_READ &&
	       !from->site.rule->is_signal_frame &&
	       roots_is_process_start(&walk->dump, caller->values[REGISTER_CFA]);
}

/* Start-up code and coroutine libraries end a stack with a return address of zero. */
static bool returns_to_zero(const struct stack_walk *walk, const struct position *from,
			    const struct frame_state *caller)
{
	const struct unwind_target *target = walk->process.target;
	const struct rule *rule = from->site.rule;

	if (caller->pc || rule->is_signal_frame)
		return false;
	if (rule->kind != RULE_INFERRED)
		return !is_default_rule(rule, target);
	return target->link != NO_REGISTER && frame_knows(caller, target->frame_pointer) &&
	       !caller->values[target->frame_pointer];
}

static enum stack_end test_zero(const struct stack_walk *walk, const struct position *from,
				struct position *to)
{
	const struct term *source = &from->site.rule->return_address;

	/* A table that gives the zero in a register of its own choice means to end the stack. */
	if ((source->kind == TERM_SUM && source->base != source->number) ||
	    (walk->dump.is_short &&
	     roots_is_near_top(&walk->dump, to->frame.values[REGISTER_CFA]) &&
	     !roots_has_frames_above(walk, from)))
		return STACK_COMPLETE;
	return test_claim(walk, from, to, to->frame.guessed);
}

bool is_named_outermost(const struct stack_walk *walk, const struct position *from)
{
	struct module_place place;
	enum rule_kind kind;

	if (!position_place(walk, from, &place))
		return false;
	kind = rule_kind_by_name(&place);
	return kind == RULE_OUTERMOST || kind == RULE_NO_CALLER;
}

/* Tries the other ways to the caller, after the frame's rule has failed for the reason `end`. */
static enum stack_end recover(const struct stack_walk *walk, const struct position *from,
			      struct position *to, enum stack_end end)
{
	const struct rule *rule = from->site.rule;

	if (end == STACK_BAD_FRAME && step_from_trapped_push(walk, from, to))
		return STEPPED;
	if (end == STACK_BAD_FRAME && returns_to_kernel(walk, from, &to->frame))
		return STACK_COMPLETE;
	if (end == STACK_BAD_FRAME && returns_to_zero(walk, from, &to->frame))
		return test_zero(walk, from, to);
	if (!is_cut(end) && is_named_outermost(walk, from))
		return test_claim(walk, from, to, false);
	if (is_cut(end))
		return end;
	if (step_by_instructions(walk, from, to))
		return STEPPED;
	if (end == STACK_NO_REGISTERS && walk->has_few_registers)
		return few_registers_step(walk, from, to) ? STEPPED : guess_caller(walk, from, to);
	if (rule->kind == RULE_INFERRED)
		return guess_caller(walk, from, to);
	if (end == STACK_NO_REGISTERS && from->frame.guessed)
		end = STACK_NO_UNWIND_INFO;
	if (end != STACK_BAD_FRAME || is_default_rule(rule, walk->process.target) ||
	    catches_a_throw(walk, from))
		return guess_caller(walk, from, to) == STEPPED ? STEPPED : end;
	return end;
}

static enum stack_end step_without_module(const struct stack_walk *walk,
					  const struct position *from, struct position *to)
{
	/*
	 * The user cannot supply a vDSO that the recording lacks. Its functions are shallow, so
	 * guessing is worth a try.
	 */
	if (from->site.mapping && from->site.mapping->module->kind == MODULE_VDSO &&
	    guess_caller(walk, from, to) == STEPPED)
		return STEPPED;
	return STACK_MISSING_MODULE;
}

enum stack_end step_to_caller(const struct stack_walk *walk, const struct position *from,
			      struct position *to)
{
	const struct rule *rule = from->site.rule;
	uint64_t sp = from->frame.values[walk->process.target->sp];
	enum stack_end end;

	if (rule->kind == RULE_OUTERMOST)
		return STACK_COMPLETE;
	if (rule->kind == RULE_NO_CALLER)
		return test_claim(walk, from, to, false);
	if (rule->kind == RULE_MISSING && !is_stray(from))
		return step_without_module(walk, from, to);
	if (rule->kind == RULE_DEAD_END)
		return STACK_NO_UNWIND_INFO;
	/* A signal handler on an alternate stack has led to a stack that is not in the dump. */
	if (!from->frame.after_call && sp != walk->dump.start &&
	    sp - walk->dump.start >= walk->dump.bytes.size)
		return STACK_DUMP_EXHAUSTED;
	if (is_stray(from))
		return stray_step(walk, from, to);
	if (rule->kind == RULE_UNKNOWN)
		return kernel_pages_step(walk, from, to) ? STEPPED : guess_caller(walk, from, to);
	end = step_by_rule(walk, rule, from, to);
	if (end != STEPPED)
		return recover(walk, from, to, end);
	if (is_return_address(to))
		return STEPPED;
	if (rule->kind != RULE_TABLE)
		return recover(walk, from, to, STACK_BAD_FRAME);
	/* The table is wrong, or a runtime has faked a call, as Go does to preempt a goroutine. */
	if (!step_by_instructions(walk, from, to))
		to->frame.guessed = true;
	return STEPPED;
}
