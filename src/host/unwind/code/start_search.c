#include "host/unwind/code/start_search.h"

#define PROLOGUE_LEAD 4 /* instructions */
#define LONGEST_PROLOGUE 32
#define FUNCTION_ALIGNMENT 16
#define LONGEST_SEARCH (16 * KIB)
#define LONGEST_ALIGNED_SEARCH (64 * KIB) /* where the next function back ends a search */
#define GROUP 64			  /* bytes of code whose openings are remembered together */
#define MISSES_TO_GIVE_UP 4
#define MOST_OPENINGS 1024

/*
 * Whether code that starts here could only be reached by a call or a jump. This matters where
 * instructions have any length, and so can be decoded out of step.
 */
static bool follows_an_end(struct explorer *explorer, const struct module_tables *module,
			   uint64_t address)
{
	const struct unwind_target *target = module->target;

	if (address % FUNCTION_ALIGNMENT == 0)
		return true;
	for (unsigned length = 1; length <= target->longest_call; length++) {
		struct instruction before = instruction_at(module, address - length);

		if (before.length != length || before.conditional)
			continue;
		if (before.flow == FLOW_CALL ? !explorer_may_return(explorer, module, before.target)
					     : before.flow >= FLOW_JUMP)
			return true;
	}
	return false;
}

/* Whether the stack grows within the first few instructions. */
static bool opens_frame(struct explorer *explorer, const struct module_tables *module,
			uint64_t start)
{
	const struct term *sp = &explorer->path.machine.registers[module->target->sp];
	unsigned most = module->target->code_alignment > 1 ? 1 : PROLOGUE_LEAD;

	explorer_start(explorer, module, start);
	while (!sp->offset && explorer->steps < most && explorer_advance(explorer))
		explorer_execute(explorer);
	return sp->offset < 0;
}

/* Whether compact code has the second half of an instruction here, or a word of data. */
static bool is_no_instruction(const struct module_tables *module, uint64_t address)
{
	bool is_second_half = false;

	if (code_ends_function(module, address & ~(uint64_t)2))
		return true;
	/* What looks like a first half may be a second half itself. */
	for (uint64_t at = address - 2;
	     (at & module->target->isa_bit) && address - at < LONGEST_PROLOGUE; at -= 2) {
		if (instruction_at(module, at).length <= 2 ||
		    code_ends_function(module, at & ~(uint64_t)2))
			break;
		is_second_half = !is_second_half;
	}
	return is_second_half;
}

/* A large function is searched from thousands of places, so the answers are kept. */
static bool is_opening(struct explorer *explorer, const struct module_tables *module,
		       uint64_t start)
{
	const struct unwind_target *target = module->target;
	uint64_t first = start - (start & ~(uint64_t)target->isa_bit) % GROUP, openings;

	if (target->code_alignment == 1)
		return opens_frame(explorer, module, start) &&
		       follows_an_end(explorer, module, start);
	openings = map_get(&explorer->openings, first, (uintptr_t)module).number;
	if (!openings) {
		openings = bit(GROUP - 1); /* which no instruction starts at */
		for (unsigned offset = 0; offset < GROUP; offset += target->code_alignment) {
			if (opens_frame(explorer, module, first + offset) &&
			    !is_no_instruction(module, first + offset))
				openings |= bit(offset);
		}
		map_slot(&explorer->openings, first, (uintptr_t)module)->number = openings;
	}
	return openings & bit((unsigned)(start - first));
}

/*
 * A false start inside the function also leads to the place, but misses a part of the frame. So the
 * larger frame wins.
 */
static void keep_larger(struct rule *kept, const struct rule *found, unsigned sp)
{
	bool is_larger = (kept->cfa.base == sp) == (found->cfa.base == sp)
				 ? found->cfa.offset > kept->cfa.offset
				 : found->cfa.base != sp;

	if (found->kind == RULE_INFERRED && (kept->kind == RULE_UNKNOWN || is_larger))
		memcpy(kept, found, rule_size(found));
}

/* A function without a frame may switch too, and must not pass for a part of the one before it. */
static bool is_in_function_of(const struct module_place *place, uint64_t opening)
{
	uint64_t start;

	return module_function_start(place->module->module, place_instruction(place), &start) &&
	       start <= opening;
}

bool start_search_rule(struct explorer *explorer, const struct module_place *place,
		       enum frame_sign sign, struct rule *rule)
{
	struct module_tables *module = place->module;
	unsigned step = module->target->code_alignment, sp = module->target->sp, misses = 0;
	uint64_t furthest =
		min_u64(place->address, step > 1 ? LONGEST_ALIGNED_SEARCH : LONGEST_SEARCH);
	uint64_t nearest = 0, openings = 0;
	bool has_left_function = false;
	struct rule found, in_switch;

	rule_start(rule, RULE_UNKNOWN);
	rule_start(&in_switch, RULE_UNKNOWN);
	for (uint64_t back = step; back <= furthest && misses < MISSES_TO_GIVE_UP; back += step) {
		uint64_t start = place->address - back;

		if (!is_opening(explorer, module, start))
			continue;
		if (++openings > MOST_OPENINGS)
			break;
		if (code_rule_from_start(explorer, module, start, place, &found) == REACH_YES) {
			/* A prologue after a call is that of the next function. */
			if (sign != SIGN_PROLOGUE_AHEAD || !explorer->path.calls)
				keep_larger(rule, &found, sp);
			continue;
		}
		/* No start leads to a case of a switch: it is taken for the nearest function's. */
		if (!nearest && !has_left_function && found.kind == RULE_INFERRED)
			nearest = back;
		if (nearest && back - nearest <= LONGEST_PROLOGUE)
			keep_larger(&in_switch, &found, sp);
		else if (step > 1 && !nearest && !has_left_function)
			has_left_function = code_is_function(explorer, module, start);
		misses += nearest || has_left_function || rule->kind == RULE_INFERRED;
	}
	if (rule->kind == RULE_UNKNOWN && in_switch.kind == RULE_INFERRED &&
	    (sign == SIGN_CALL ||
	     (sign == SIGN_SWITCH && is_in_function_of(place, place->address - nearest))))
		memcpy(rule, &in_switch, rule_size(&in_switch));
	return rule->kind == RULE_INFERRED;
}
