#include "host/unwind/code/code_rule.h"

#include "host/unwind/code/inspect.h"
#include "host/unwind/code/start_search.h"

#define STUB_LENGTH 6 /* instructions */

static bool is_start_value(const struct term *term, unsigned number)
{
	return term->kind == TERM_SUM && term->base == number && term->offset == 0;
}

static struct term relative_to_cfa(struct term value, const struct term *cfa)
{
	if (value.kind == TERM_LOAD && cfa->kind == TERM_SUM && value.base == cfa->base)
		return term_of(TERM_LOAD, REGISTER_CFA, (int64_t)value.offset - cfa->offset);
	return term_of(value.kind, value.base, value.offset);
}

bool code_rule_of_return(const struct machine *machine, enum rule_kind kind, struct rule *rule)
{
	const struct unwind_target *target = machine->target;
	struct term cfa = machine->registers[target->sp];
	struct term return_address = relative_to_cfa(machine->registers[target->pc], &cfa);

	if (cfa.base >= UNWIND_REGISTERS || return_address.kind == TERM_UNKNOWN ||
	    (cfa.base == target->sp && cfa.offset < 0))
		return false;
	rule_start(rule, kind);
	rule->cfa = cfa;
	rule->return_address = return_address;
	rule->return_address.number = target->link == NO_REGISTER ? target->pc : target->link;
	for (unsigned number = 0; number < target->pc; number++) {
		const struct term *value = &machine->registers[number];

		if ((target->preserved & bit(number)) && number != target->sp &&
		    !is_start_value(value, number))
			rule_add(rule, number, relative_to_cfa(*value, &cfa));
	}
	return true;
}

void code_return_for_callee(struct machine *machine)
{
	const struct unwind_target *target = machine->target;

	if (target->link != NO_REGISTER) {
		machine_add(machine, target->pc, target->link, 0);
		return;
	}
	machine_load(machine, target->pc, target->sp, 0);
	machine_add(machine, target->sp, target->sp, target->word_size);
}

static bool rule_of_tail_call(const struct machine *machine, struct rule *rule)
{
	struct machine returned = *machine;

	code_return_for_callee(&returned);
	return code_rule_of_return(&returned, RULE_INFERRED, rule);
}

static bool has_reloaded_link(const struct machine *machine)
{
	const struct unwind_target *target = machine->target;
	const struct term *sp = &machine->registers[target->sp];

	return target->link != NO_REGISTER && machine->registers[target->link].kind == TERM_LOAD &&
	       machine->registers[target->link].base == sp->base &&
	       machine->registers[target->link].offset < sp->offset;
}

/*
 * Reads a rule from the way to the function's return. An indirect jump may be a tail call or a
 * switch, so its rule is only noted in `tail_call`.
 */
static bool rule_to_return(struct explorer *explorer, const struct module_place *place,
			   struct rule *rule, struct rule *tail_call)
{
	const struct machine *machine = &explorer->path.machine;

	explorer_start(explorer, place->module, place->address);
	if (place->after_call)
		machine_forget(&explorer->path.machine, place->module->target->link);
	while (explorer_advance(explorer)) {
		enum flow flow = explorer_execute(explorer)->flow;

		if (flow == FLOW_RETURN && code_rule_of_return(machine, RULE_INFERRED, rule))
			return true;
		if (flow != FLOW_LEAVE && flow != FLOW_INDIRECT)
			continue;
		if (has_reloaded_link(machine) && rule_of_tail_call(machine, rule))
			return true;
		if (tail_call->kind == RULE_UNKNOWN)
			rule_of_tail_call(machine, tail_call);
	}
	return false;
}

/* The first slot that the prologue saved a register in, or NULL. */
static const struct saved_register *slot_of(const struct machine *machine, unsigned number)
{
	for (const struct saved_register *slot = machine->slots;
	     slot < machine->slots + machine->slot_count; slot++)
		if (slot->address.base == machine->target->sp &&
		    is_start_value(&slot->value, number))
			return slot;
	return NULL;
}

/* A frame pointer holds good even where the stack pointer is moved in a loop. */
static unsigned register_that_finds_frame(const struct machine *machine)
{
	const struct unwind_target *target = machine->target;
	bool sp_is_lost = machine->registers[target->sp].base != target->sp;

	for (size_t i = 0; i < target->record_count; i++) {
		const struct frame_record *record = &target->records[i];
		const struct term *value = &machine->registers[record->pointer];
		const struct saved_register *saved = slot_of(machine, record->pointer);

		if (saved && value->kind == TERM_SUM && value->base == target->sp &&
		    (sp_is_lost ||
		     (target->link == NO_REGISTER && saved->address.offset == -target->word_size &&
		      saved->address.offset == value->offset)))
			return record->pointer;
	}
	return sp_is_lost ? NO_REGISTER : target->sp;
}

/* Undoes what a machine has done since a function's first instruction. */
static bool rule_of_prologue(const struct machine *machine, struct rule *rule)
{
	const struct unwind_target *target = machine->target;
	int64_t pushed = target->link == NO_REGISTER ? target->word_size : 0; /* by the call */
	unsigned base = register_that_finds_frame(machine);
	const struct saved_register *saved = slot_of(machine, target->link);
	struct term return_address;

	if (pushed || saved)
		return_address =
			term_of(TERM_LOAD, REGISTER_CFA, saved ? saved->address.offset : -pushed);
	else if (is_start_value(&machine->registers[target->link], target->link))
		return_address = term_of(TERM_SUM, target->link, 0);
	else
		return false;
	if (base == NO_REGISTER)
		return false;
	rule_start(rule, RULE_INFERRED);
	rule->cfa = term_of(TERM_SUM, base, pushed - machine->registers[base].offset);
	rule->return_address = return_address;
	rule->return_address.number = pushed ? target->pc : target->link;
	for (unsigned number = 0; number < target->pc; number++)
		if ((target->preserved & bit(number)) && number != target->sp &&
		    (saved = slot_of(machine, number)))
			rule_add(rule, number,
				 term_of(TERM_LOAD, REGISTER_CFA, saved->address.offset - pushed));
	return true;
}

static bool has_frame(const struct machine *machine)
{
	return !is_start_value(&machine->registers[machine->target->sp], machine->target->sp);
}

/* With REACH_MAYBE, `rule` may hold for the cases of a switch, which cannot be followed. */
enum reach code_rule_from_start(struct explorer *explorer, const struct module_tables *module,
				uint64_t start, const struct module_place *place, struct rule *rule)
{
	const struct code_path *path = &explorer->path;
	enum reach reach = REACH_NO;
	bool arrived = false;

	rule_start(rule, RULE_UNKNOWN);
	explorer_start(explorer, module, start);
	while (!arrived && explorer_advance(explorer)) {
		const struct instruction *last;

		arrived = place && !place->after_call && path->address == place->address;
		if (arrived)
			break;
		last = explorer_execute(explorer);
		arrived = place && place->after_call && is_call(last) &&
			  path->address == place->address;
		if (last->flow == FLOW_LEAVE && reach == REACH_NO && explorer->steps <= STUB_LENGTH)
			reach = REACH_STUB;
		else if (last->flow >= FLOW_SWITCH && last->flow <= FLOW_INDIRECT)
			reach = REACH_MAYBE;
		if ((last->flow == FLOW_SWITCH || last->flow == FLOW_INDIRECT) &&
		    rule->kind == RULE_UNKNOWN && has_frame(&path->machine))
			rule_of_prologue(&path->machine, rule);
	}
	if (!arrived)
		return explorer->gave_up ? REACH_MAYBE : reach;
	if (!rule_of_prologue(&path->machine, rule))
		rule_start(rule, RULE_UNKNOWN);
	return REACH_YES;
}

bool code_distance_from_sp(struct explorer *explorer, const struct module_place *place,
			   unsigned number, int64_t *distance)
{
	const struct unwind_target *target = place->module->target;
	const struct term *registers = explorer->path.machine.registers;
	const struct symbol *function =
		module_symbol_at(place->module->module, place_instruction(place));
	struct table_entry entry;
	struct exidx_copy copy;
	struct rule unused;

	if (function)
		entry.start = function->address;
	else if (!module_tables_find(place->module, place_instruction(place), &copy, &entry))
		return false;
	if (!place->module->has_code || number >= target->pc ||
	    code_rule_from_start(explorer, place->module,
				 entry.start | (place->address & target->has_thumb), place,
				 &unused) != REACH_YES)
		return false;

	const struct term *wanted = &registers[number], *sp = &registers[target->sp];

	*distance = (int64_t)wanted->offset - sp->offset;
	return wanted->kind == TERM_SUM && sp->kind == TERM_SUM && wanted->base == sp->base;
}

size_t code_calls_of_callee(struct explorer *explorer, const struct module_place *place,
			    uint64_t *returns, size_t most)
{
	struct instruction call;
	size_t count = 0;

	if (!place->module->has_code || !call_ends_at(place->module, place->address, &call) ||
	    call.flow != FLOW_CALL)
		return 0;
	explorer_start(explorer, place->module, call.target);
	while (count < most && explorer_advance(explorer)) {
		if (is_call(explorer_execute(explorer)))
			returns[count++] = explorer->path.address;
	}
	return count;
}

bool code_is_past_the_end(struct explorer *explorer, const struct module_place *place)
{
	const struct symbol *function;
	struct instruction call;

	if (!place->after_call)
		return false;
	function = module_symbol_at(place->module->module, place_instruction(place));
	if (function &&
	    function != module_symbol_at(place->module->module, place_instruction(place) + 1))
		return true;
	return call_ends_at(place->module, place->address, &call) && call.flow == FLOW_CALL &&
	       !explorer_may_return(explorer, place->module, call.target);
}

bool code_rule_infer(struct explorer *explorer, const struct module_place *place, uint64_t start,
		     struct rule *rule)
{
	struct module *module = place->module->module;
	const struct symbol *function = module_symbol_at(module, place_instruction(place));
	uint64_t thumb_bit = place->address & place->module->target->has_thumb;
	struct rule tail_call;

	rule_start(&tail_call, RULE_UNKNOWN);
	if (!code_is_past_the_end(explorer, place) &&
	    rule_to_return(explorer, place, rule, &tail_call))
		return true;
	/* The cold part of a function is entered with the frame already built. */
	if (function)
		start = strstr(function->name, ".cold") ? 0 : function->address;
	if (start) {
		code_rule_from_start(explorer, place->module, start | thumb_bit, place, rule);
		if (rule->kind == RULE_INFERRED)
			return true;
	}
	if (!function && !start && start_search_rule(explorer, place, rule))
		return true;
	memcpy(rule, &tail_call, rule_size(&tail_call));
	return rule->kind == RULE_INFERRED;
}

bool code_is_function(struct explorer *explorer, struct module_tables *module, uint64_t start)
{
	const struct unwind_target *target = module->target;
	const struct module_place place = { module, start, false };
	struct rule rule, tail_call;

	rule_start(&tail_call, RULE_UNKNOWN);
	if (!rule_to_return(explorer, &place, &rule, &tail_call))
		return false;
	if (target->link != NO_REGISTER)
		return is_start_value(&rule.return_address, target->link);
	return rule.cfa.base == target->sp && rule.cfa.offset == target->word_size;
}

enum sequel code_sequel(struct explorer *explorer, const struct module_tables *module,
			uint64_t start)
{
	const struct unwind_target *target = module->target;
	const struct term *sp = &explorer->path.machine.registers[target->sp];
	enum sequel sequel = SEQUEL_STOPS;

	explorer_start(explorer, module, start);
	while (explorer_advance(explorer) && !explorer->path.calls) {
		const struct instruction *last = explorer_execute(explorer);
		bool goes_anywhere = last->flow == FLOW_RETURN || last->flow == FLOW_INDIRECT ||
				     last->flow == FLOW_SWITCH;

		if (goes_anywhere && sp->kind == TERM_SUM &&
		    (sp->base == target->sp || sp->base == target->frame_pointer))
			return SEQUEL_RESUMES;
		if (goes_anywhere || is_call(last) || last->flow == FLOW_LEAVE)
			sequel = SEQUEL_LEAVES;
	}
	return sequel;
}
