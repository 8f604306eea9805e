#include "host/unwind/code/start_search.h"

#define PROLOGUE_LEAD 4 /* instructions */
#define LONGEST_PROLOGUE 32
#define FUNCTION_ALIGNMENT 16
#define LONGEST_SEARCH (16 * KIB)
#define MISSES_TO_GIVE_UP 4

/* Whether code that starts here could only be reached by a call or a jump. */
static bool follows_an_end(struct explorer *explorer, const struct module_tables *module,
			   uint64_t address)
{
	const struct unwind_target *target = module->target;

	/* Padding and literal pools hide the end, but x86 alone can be decoded out of step. */
	if (target->code_alignment > 1 || address % FUNCTION_ALIGNMENT == 0)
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

bool start_search_rule(struct explorer *explorer, const struct module_place *place,
		       struct rule *rule)
{
	const struct module_tables *module = place->module;
	unsigned step = module->target->code_alignment, sp = module->target->sp, misses = 0;
	uint64_t furthest = min_u64(place->address, LONGEST_SEARCH), nearest = 0;
	struct rule found, in_switch;

	rule_start(rule, RULE_UNKNOWN);
	rule_start(&in_switch, RULE_UNKNOWN);
	for (uint64_t back = step; back <= furthest && misses < MISSES_TO_GIVE_UP; back += step) {
		uint64_t start = place->address - back;
		enum reach reach;

		if (!opens_frame(explorer, module, start) ||
		    !follows_an_end(explorer, module, start))
			continue;
		reach = code_rule_from_start(explorer, module, start, place, &found);
		if (reach == REACH_YES) {
			keep_larger(rule, &found, sp);
			continue;
		}
		/*
		 * No start leads to a case of a switch, so it is taken to be in the nearest
		 * function.
		 */
		if (!nearest && found.kind == RULE_INFERRED)
			nearest = back;
		if (back - nearest <= LONGEST_PROLOGUE)
			keep_larger(&in_switch, &found, sp);
		misses += nearest || rule->kind == RULE_INFERRED;
	}
	if (rule->kind == RULE_UNKNOWN && place->after_call)
		memcpy(rule, &in_switch, rule_size(&in_switch));
	return rule->kind == RULE_INFERRED;
}
