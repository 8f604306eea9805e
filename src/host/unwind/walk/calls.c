#include "host/unwind/walk/calls.h"

#include "host/unwind/code/inspect.h"

/* A call is remembered as one of these, or as its target plus CALL_DIRECT. */
enum {
	CALL_UNCHECKED,
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT
};

struct reached {
	enum reach reach;
	const struct rule *rule;
};

void call_memory_free(struct call_memory *memory)
{
	map_free(&memory->calls);
	map_free(&memory->inferred);
	map_free_values(&memory->reaches, free);
}

static uint64_t call_before(const struct stack_walk *walk, const struct position *position,
			    struct module_place *place)
{
	struct instruction call;
	union map_value *known;

	if (!position_place(walk, position, place) || !place->module->has_code)
		return CALL_UNCHECKED;
	known = map_slot(&walk->calls->calls, place->address, (uintptr_t)place->module);
	if (known->number)
		return known->number;
	if (!call_ends_at(place->module, place->address, &call))
		known->number = CALL_NONE;
	else
		known->number = call.flow == FLOW_CALL ? CALL_DIRECT + call.target : CALL_INDIRECT;
	return known->number;
}

bool follows_indirect_call(const struct stack_walk *walk, const struct position *position)
{
	struct module_place place;

	return call_before(walk, position, &place) == CALL_INDIRECT;
}

bool calls_start_of(const struct stack_walk *walk, const struct position *callee,
		    const struct position *caller)
{
	struct module_place place, inside;
	uint64_t call = call_before(walk, caller, &place), start = 0;
	const struct symbol *function;

	if (call < CALL_DIRECT || !position_place(walk, callee, &inside) ||
	    inside.module != place.module)
		return false;
	function = module_symbol_at(inside.module->module, place_instruction(&inside));
	if (function)
		start = function->address;
	else if (!module_function_start(inside.module->module, place_instruction(&inside), &start))
		return false;
	return start == without_isa_bit(place.module, call - CALL_DIRECT);
}

const struct rule *second_opinion(const struct stack_walk *walk, const struct position *position)
{
	const struct rule *kept;
	union map_value *known;
	struct module_place place;
	struct rule rule;

	if (!position_place(walk, position, &place) || !place.module->has_code)
		return NULL;
	/* Instructions that made no sense may be of the other set, where a sample does not say. */
	if (position->site.rule->kind != RULE_TABLE &&
	    position->site.rule->kind != RULE_NO_CALLER) {
		if (!walk->process.target->isa_bit || walk->process.target->samples_have_isa_bit ||
		    place.after_call || place.address & 2)
			return NULL;
		place.address ^= 1;
	}
	known = map_slot(&walk->calls->inferred, place.address,
			 (uintptr_t)place.module | place.after_call);
	if (!known->pointer) {
		if (!code_rule_infer(walk->book->explorer, &place, 0, &rule))
			rule_start(&rule, RULE_UNKNOWN);
		rule_finish(&rule, place.module->target);
		known->pointer = (void *)rule_book_keep(walk->book, &rule);
	}
	kept = known->pointer;
	return kept->kind == RULE_INFERRED ? kept : NULL;
}

/* `callee` is NULL when it is in another module. */
static const struct reached *follow_call(const struct stack_walk *walk,
					 struct module_tables *module, uint64_t start,
					 const struct module_place *callee)
{
	uint64_t goal = callee ? callee->address << 1 | callee->after_call : 0;
	union map_value *known =
		map_slot(&walk->calls->reaches, start, hash_u64((uintptr_t)module) + goal);
	struct reached *reached = known->pointer;
	struct rule rule;

	if (reached)
		return reached;
	known->pointer = reached = HEAP_NEW(struct reached);
	reached->reach = code_rule_from_start(walk->book->explorer, module, start, callee, &rule);
	rule_finish(&rule, module->target);
	reached->rule = rule_book_keep(walk->book, &rule);
	return reached;
}

enum fit judge_caller(const struct stack_walk *walk, const struct position *callee,
		      const struct position *caller, const struct rule **rule)
{
	struct module_place place, callee_place;
	uint64_t call = call_before(walk, caller, &place);
	const struct reached *reached;
	bool same_module;

	if (caller->site.rule->is_signal_frame || call == CALL_INDIRECT)
		return FIT_POSSIBLE;
	if (call < CALL_DIRECT)
		return call == CALL_NONE ? FIT_NO_CALL : FIT_UNCHECKED;
	same_module =
		position_place(walk, callee, &callee_place) && callee_place.module == place.module;
	reached = follow_call(walk, place.module, call - CALL_DIRECT,
			      same_module ? &callee_place : NULL);
	*rule = reached->rule;
	if (reached->reach == REACH_YES)
		return FIT_PROVEN;
	if (reached->reach == REACH_NO)
		return FIT_WRONG_CALL;
	return reached->reach == REACH_STUB && same_module ? FIT_OWN_STUB : FIT_POSSIBLE;
}
