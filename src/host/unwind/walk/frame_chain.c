#include "host/unwind/walk/frame_chain.h"

#include "base/text.h"
#include "host/module/carried.h"
#include "host/unwind/walk/calls.h"
#include "host/unwind/walk/kernel_records.h"
#include "host/unwind/walk/roots.h"
#include "host/unwind/walk/stray.h"

/* Neither the ISA bit nor a pointer's signature is among these. */
#define PLAIN_ADDRESS_BITS (bit(36) - 2)

struct mending {
	const struct stack_walk *walk;
	const struct unwind_target *target;
	struct kernel_record layout;
	struct frame_chain *chain;
	struct position at; /* of the last frame */

	size_t next;	 /* the first entry of the chain that is not used up */
	uint64_t record; /* the frame pointer by which the kernel found that entry */
	bool has_link;	 /* entry 1 is the link register, whatever the first record holds */
	bool guessed;
};

static bool same_address(uint64_t a, uint64_t b)
{
	return !((a ^ b) & PLAIN_ADDRESS_BITS);
}

static struct position position_at(const struct mending *mending, size_t index)
{
	uint64_t address = mending->chain->addresses[index];
	struct position position;

	position.frame.pc = address;
	position.frame.known = 0;
	position.frame.guessed = position.frame.sp_too_low = false;
	step_arrive(mending->walk, index > 0, &position);
	if (!position.site.mapping)
		position.frame.pc = address & mending->walk->code_address_mask;
	return position;
}

static void add_frame(struct mending *mending, const struct position *position)
{
	struct frame_chain *chain = mending->chain;

	mending->at = *position;
	chain->frames[chain->frame_count++] =
		(struct unwound_frame){ position->frame.pc, position->site.mapping,
					position->frame.after_call, mending->guessed };
}

static const struct symbol *function_at(uint64_t address, struct mapping *mapping)
{
	uint64_t linked;

	return mapping && mapping_link_address(mapping, address, &linked)
		       ? module_symbol_at(mapping->module, linked)
		       : NULL;
}

static const struct symbol *function_of(const struct unwound_frame *frame)
{
	return function_at(frame->address - frame->after_call, frame->mapping);
}

static bool is_in_first_function(const struct mending *mending, const struct position *caller)
{
	const struct symbol *first = function_of(&mending->chain->frames[0]);

	return first && first == function_at(caller->frame.pc - 1, caller->site.mapping);
}

/*
 * Whether the last frame is the C library's start of a thread. Only frame records lead on from
 * there, so that main() lies at one depth however much of the stack the dump holds.
 */
static bool is_at_start(const struct mending *mending)
{
	const struct frame_chain *chain = mending->chain;
	const struct unwound_frame *last = &chain->frames[chain->frame_count - 1];
	const struct symbol *own = function_of(last);

	return (own && text_equal(own->name, "start_thread") &&
		roots_is_start_up(mending->walk, last)) ||
	       (chain->frame_count > 1 && roots_is_start_up(mending->walk, last - 1));
}

static uint64_t field_of(const struct mending *mending, uint64_t record, int64_t offset)
{
	return target_word(mending->target, record + (uint64_t)offset);
}

/* Whether the records in the dump are the chain's entries from `first` on. */
static bool records_fit(const struct mending *mending, size_t first)
{
	const struct dump *dump = &mending->walk->dump;
	uint64_t record = mending->record, address;

	for (size_t i = first; i < mending->chain->count; i++) {
		if (!dump_read(dump, field_of(mending, record, mending->layout.return_address),
			       &address))
			break;
		if (!same_address(address, mending->chain->addresses[i]))
			return false;
		if (!dump_read(dump, field_of(mending, record, mending->layout.previous), &record))
			break;
	}
	return true;
}

/*
 * Adds the caller of a first frame that has no record. If the chain starts with the same address,
 * either it has that caller already, or the functions are in a recursion.
 */
static void add_first_caller(struct mending *mending, const struct position *caller)
{
	const struct frame_chain *chain = mending->chain;

	add_frame(mending, caller);
	if (mending->has_link || mending->next != 1 || chain->count < 2 ||
	    !same_address(chain->addresses[1], caller->frame.pc) || !records_fit(mending, 2))
		return;
	if (!records_fit(mending, 1)) {
		mending->next++;
	} else if (chain->may_have_caller) {
		mending->next++;
		mending->guessed |= is_in_first_function(mending, caller);
	}
}

/* Whether the next record lies below the last frame, where no caller's record can be. */
static bool record_is_passed(const struct mending *mending)
{
	return field_of(mending, mending->record, mending->layout.return_address) <
	       mending->at.frame.values[mending->target->sp];
}

/* Whether the next record is the last frame's. `caller` is NULL if the rule did not lead to one. */
static bool owns_record(const struct mending *mending, const struct position *caller)
{
	uint64_t field = field_of(mending, mending->record, mending->layout.return_address);
	uint64_t slot, address;

	if (record_is_passed(mending))
		return false;
	if (caller)
		return field < caller->frame.values[mending->target->sp] &&
		       dump_read(&mending->walk->dump, field, &address) &&
		       same_address(address, caller->frame.pc);
	if (return_address_slot(mending->target, &mending->at, &slot))
		return slot == field;
	return has_own_record(mending->walk, &mending->layout, &mending->at);
}

/*
 * The link register holds the first frame's caller only until that function makes a call itself.
 * Without it, the caller that the first record names is missing.
 */
static void judge_link(struct mending *mending)
{
	struct position link = position_at(mending, 1);
	enum fit fit = FIT_NO_CALL;
	const struct rule *unused;

	if (mending->chain->frame_count == 1 && link.site.mapping &&
	    !is_in_first_function(mending, &link))
		fit = judge_caller(mending->walk, &mending->at, &link, &unused);
	if (fit == FIT_PROVEN)
		module_want_code(link.site.mapping->module);
	mending->guessed |= fit != FIT_PROVEN;
	mending->next += fit < FIT_OWN_STUB;
}

/* Takes the rest of the chain, for which there is no dump. */
static void add_rest(struct mending *mending)
{
	if (mending->has_link && mending->next == 1 && mending->chain->count > 1)
		judge_link(mending);
	while (mending->next < mending->chain->count) {
		struct position caller = position_at(mending, mending->next++);

		mending->guessed |= !caller.site.mapping;
		add_frame(mending, &caller);
		if (has_own_record(mending->walk, &mending->layout, &caller))
			continue;
		if (is_at_start(mending))
			return;
		mending->guessed = true;
	}
}

/* The last frame's caller is not to be had, for the reason `end`. Later ones may be in the chain.
 */
static enum stack_end add_rest_after_gap(struct mending *mending, enum stack_end end)
{
	bool dump_ended = is_cut(end) && mending->walk->dump.bytes.size;

	if (record_is_passed(mending) || mending->next >= mending->chain->count ||
	    (dump_ended && !position_at(mending, mending->next).site.mapping))
		return dump_ended ? end : STACK_END_NONE;
	mending->guessed = true;
	add_rest(mending);
	return STACK_END_NONE;
}

/* Steps through the last frame's record, if the dump holds all of it. */
static bool pass_record(struct mending *mending, struct position *caller)
{
	const struct frame_chain *chain = mending->chain;
	uint64_t previous;

	if (mending->next >= chain->count)
		return false;
	if (!same_address(chain->addresses[mending->next], caller->frame.pc) &&
	    !(mending->has_link && mending->next == 1)) {
		mending->guessed = true;
		return false;
	}
	if (mending->at.site.rule->kind == RULE_INFERRED)
		module_want_code(mending->at.site.mapping->module);
	caller->frame.guessed = false; /* the record bears out a rule that was inferred */
	add_frame(mending, caller);
	mending->next++;
	if (!dump_read(&mending->walk->dump,
		       field_of(mending, mending->record, mending->layout.previous), &previous)) {
		mending->guessed |= !has_own_record(mending->walk, &mending->layout, caller);
		return false;
	}
	mending->record = previous;
	frame_set(&mending->at.frame, mending->target->frame_pointer, previous);
	return true;
}

static void pass_frame_without_record(struct mending *mending, const struct position *caller)
{
	unsigned frame_pointer = mending->target->frame_pointer;

	/* The function has put the register to another use, so the kernel followed no record. */
	if (frame_knows(&caller->frame, frame_pointer) &&
	    caller->frame.values[frame_pointer] != mending->record)
		mending->next = mending->chain->count;
	mending->guessed |= caller->frame.guessed;
	if (mending->chain->frame_count == 1)
		add_first_caller(mending, caller);
	else
		add_frame(mending, caller);
}

static enum stack_end follow_dump(struct mending *mending)
{
	while (mending->chain->frame_count < MOST_FRAMES_FROM_DUMP) {
		const struct rule *rule = mending->at.site.rule;
		enum stack_end end = STACK_NO_UNWIND_INFO;
		struct position caller;

		if (rule->kind == RULE_OUTERMOST && !rule->not_called)
			return STACK_COMPLETE;
		if (rule->kind >= RULE_TABLE)
			end = step_by_rule(mending->walk, rule, &mending->at, &caller);
		else if (is_stray(&mending->at))
			end = stray_step(mending->walk, &mending->at, &caller);
		if (end == STEPPED && !is_return_address(&caller))
			end = STACK_BAD_FRAME;
		if (owns_record(mending, end == STEPPED ? &caller : NULL)) {
			if (end == STEPPED && pass_record(mending, &caller))
				continue;
			add_rest(mending);
			return STACK_END_NONE;
		}
		if (is_at_start(mending))
			return STACK_END_NONE;
		if (end != STEPPED)
			return add_rest_after_gap(mending, end);
		pass_frame_without_record(mending, &caller);
	}
	return add_rest_after_gap(mending, STACK_DUMP_EXHAUSTED);
}

enum stack_end frame_chain_mend(const struct stack_walk *walk, const struct frame_state *registers,
				struct frame_chain *chain)
{
	const struct unwind_target *target = walk->process.target;
	struct mending mending = { .walk = walk,
				   .target = target,
				   .layout = kernel_record_of(target),
				   .chain = chain,
				   .next = 1 };
	struct position first = position_at(&mending, 0);

	/* The registers of a precise sample may be of another moment than its chain. */
	if (registers && !(same_address(registers->pc, chain->addresses[0]) &&
			   frame_knows(registers, target->frame_pointer)))
		registers = NULL;
	mending.has_link = mending.layout.starts_with_link && chain->count > 1 &&
			   (!registers || !frame_knows(registers, target->link) ||
			    registers->values[target->link] == chain->addresses[1]);
	chain->frame_count = 0;
	add_frame(&mending, &first);
	if (!registers) {
		mending.guessed = !has_own_record(walk, &mending.layout, &first);
		add_rest(&mending);
		return STACK_END_NONE;
	}
	mending.at.frame = *registers;
	step_arrive(walk, false, &mending.at);
	mending.record = registers->values[target->frame_pointer];
	return follow_dump(&mending);
}
