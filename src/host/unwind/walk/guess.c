#include "host/unwind/walk/guess.h"

/* A proven caller beats a possible one that is up to so many words nearer. */
#define WORDS_TO_LOOK_ON 128

static bool is_jit(const struct position *position)
{
	return position->site.mapping && position->site.mapping->module->kind == MODULE_ANONYMOUS;
}

bool guess_return_to(const struct stack_walk *walk, const struct position *from, uint64_t address,
		     uint64_t sp, struct position *to)
{
	const struct unwind_target *target = walk->process.target;

	/* Most words are no code at all. They are kept out of the rule book. */
	if (!target->address_widths &&
	    !address_space_find(walk->process.space, address & walk->code_address_mask))
		return false;
	to->frame = from->frame;
	to->frame.pc = address;
	to->frame.guessed = true;
	to->frame.sp_too_low = false;
	to->frame.known &= target->preserved;
	frame_set(&to->frame, target->sp, sp);
	frame_set(&to->frame, REGISTER_CFA, sp);
	return step_arrive(walk, true, to);
}

/* No runtime starts a stack in generated code, whose frames hold other pointers to code. */
static bool is_planted_root(const struct position *position)
{
	return position->site.rule->kind == RULE_OUTERMOST && position->site.rule->not_called;
}

static enum stack_end follow_record(const struct stack_walk *walk,
				    const struct frame_record *record, const struct position *from,
				    struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	uint64_t pointer = from->frame.values[record->pointer];
	int64_t word = target->word_size;
	uint64_t lowest = pointer + (uint64_t)(record->previous * word);
	uint64_t previous, address;
	const struct rule *unused;

	if (!frame_knows(&from->frame, record->pointer) || pointer % target->word_size ||
	    lowest < from->frame.values[target->sp])
		return STACK_NO_UNWIND_INFO;
	if (!dump_read(&walk->dump, lowest, &previous) ||
	    !dump_read(&walk->dump, pointer + (uint64_t)(record->return_address * word), &address))
		return dump_miss(&walk->dump, pointer);
	if (!guess_return_to(walk, from, address, pointer + (uint64_t)(record->end * word), to) ||
	    !is_return_address(to) ||
	    (is_jit(from) ? is_planted_root(to)
			  : judge_caller(walk, from, to, &unused) == FIT_WRONG_CALL))
		return STACK_NO_UNWIND_INFO;
	frame_set(&to->frame, record->pointer, previous);
	to->frame.sp_too_low = record->floats;
	return STEPPED;
}

static enum stack_end by_frame_pointer(const struct stack_walk *walk, const struct position *from,
				       struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	enum stack_end end = STACK_NO_UNWIND_INFO;

	for (size_t i = 0; i < target->record_count; i++) {
		enum stack_end found = follow_record(walk, &target->records[i], from, to);

		if (found == STEPPED)
			return found;
		if (is_cut(found))
			end = found;
	}
	return end;
}

static bool in_same_function(const struct stack_walk *walk, const struct position *a,
			     const struct position *b)
{
	const struct symbol *function;
	struct module_place first, second;

	if (a->site.mapping != b->site.mapping)
		return false;
	if (!position_place(walk, a, &first) || !position_place(walk, b, &second))
		return true;
	function = module_symbol_at(first.module->module, place_instruction(&first));
	return function &&
	       function == module_symbol_at(second.module->module, place_instruction(&second));
}

/* For an interrupted function that has no frame: the return address is where the call left it. */
static bool by_link(const struct stack_walk *walk, const struct position *from, struct position *to)
{
	const struct unwind_target *target = walk->process.target;
	uint64_t sp = from->frame.values[target->sp];
	const struct rule *unused;
	uint64_t address;
	enum fit fit;

	if (from->frame.after_call)
		return false;
	if (target->link == NO_REGISTER) {
		/* A prologue may have pushed the frame pointer, and not yet set it. */
		if (dump_read(&walk->dump, sp, &address) &&
		    address == from->frame.values[target->frame_pointer])
			sp += target->word_size;
		return dump_read(&walk->dump, sp, &address) &&
		       guess_return_to(walk, from, address, sp + target->word_size, to) &&
		       judge_caller(walk, from, to, &unused) >= FIT_OWN_STUB;
	}
	if (!frame_knows(&from->frame, target->link) ||
	    !guess_return_to(walk, from, from->frame.values[target->link], sp, to))
		return false;
	/*
	 * After making a call itself, a function has one of its own addresses in the link register.
	 */
	fit = judge_caller(walk, from, to, &unused);
	to->frame.sp_too_low = target_frames_float(target);
	return fit == FIT_PROVEN || (fit >= FIT_OWN_STUB && !in_same_function(walk, from, to));
}

static enum fit judge_slot(const struct stack_walk *walk, const struct position *from,
			   uint64_t slot, struct position *to)
{
	const struct rule *rule = NULL;
	struct position by_rule;
	uint64_t address;
	enum fit fit;

	if (!dump_read(&walk->dump, slot, &address) ||
	    !guess_return_to(walk, from, address, slot + walk->dump.word_size, to))
		return FIT_NO_CALL;
	to->frame.sp_too_low = target_frames_float(walk->process.target);
	fit = judge_caller(walk, from, to, &rule);
	/* Even a stale return address shows where the function starts, and so gives its rule. */
	if (fit == FIT_PROVEN && rule->kind == RULE_INFERRED &&
	    step_by_rule(walk, rule, from, &by_rule) == STEPPED && is_return_address(&by_rule))
		*to = by_rule;
	return fit;
}

static bool by_scan(const struct stack_walk *walk, const struct position *from, struct position *to)
{
	uint64_t limit = walk->dump.start + walk->dump.bytes.size;
	uint64_t slot = max_u64(from->frame.values[walk->process.target->sp], walk->dump.start);
	struct position candidate;
	bool found = false;

	for (; slot < limit; slot += walk->dump.word_size) {
		enum fit fit = judge_slot(walk, from, slot, &candidate);

		if (fit < FIT_POSSIBLE || (fit == FIT_POSSIBLE && found))
			continue;
		*to = candidate;
		if (fit == FIT_PROVEN)
			return true;
		found = true;
		limit = min_u64(limit, slot + WORDS_TO_LOOK_ON * walk->dump.word_size);
	}
	return found;
}

enum stack_end guess_caller(const struct stack_walk *walk, const struct position *from,
			    struct position *to)
{
	enum stack_end end;

	if (by_link(walk, from, to))
		return STEPPED;
	end = by_frame_pointer(walk, from, to);
	if (end == STEPPED || (is_cut(end) && is_jit(from)))
		return end;
	if (by_scan(walk, from, to))
		return STEPPED;
	return walk->dump.bytes.size ? STACK_NO_UNWIND_INFO : STACK_DUMP_SHORT;
}
