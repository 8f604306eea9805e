#include "host/unwind/code/code_rule.h"

#include "host/unwind/code/inspect.h"
#include "host/unwind/code/start_search.h"

#define STUB_LENGTH 6 /* instructions */

static struct term relative_to_cfa(struct term value, const struct term *cfa)
{
	if (value.kind == TERM_LOAD && cfa->kind == TERM_SUM && value.base == cfa->base)
		return term_of(TERM_LOAD, REGISTER_CFA, (int64_t)value.offset - cfa->offset);
	return term_of(value.kind, value.base, value.offset);
}

/* The first slot that the prologue saved a register in, or NULL. */
static const struct saved_register *slot_of(const struct machine *machine, unsigned number)
{
	for (const struct saved_register *slot = machine->slots;
	     slot < machine->slots + machine->slot_count; slot++)
		if (slot->address.base == machine->target->sp &&
		    term_is_register(&slot->value, number))
			return slot;
	return NULL;
}

/*
 * A MIPS prologue may copy the stack pointer to the frame pointer before it has saved everything.
 * What is loaded through the one is then what has been stored through the other.
 */
static struct term value_at_return(const struct machine *machine, unsigned number,
				   unsigned saved_as)
{
	struct term value = machine->registers[number];
	const struct saved_register *saved = slot_of(machine, saved_as);

	return saved && value.kind == TERM_LOAD && value.base == machine->target->frame_pointer &&
			       value.offset >= 0 && value.offset == saved->address.offset
		       ? saved->value
		       : value;
}

bool code_rule_of_return(const struct machine *machine, enum rule_kind kind, struct rule *rule)
{
	const struct unwind_target *target = machine->target;
	struct term cfa = machine->registers[target->sp];
	struct term return_address =
		relative_to_cfa(value_at_return(machine, target->pc, target->link), &cfa);

	if (cfa.base >= UNWIND_REGISTERS || return_address.kind == TERM_UNKNOWN ||
	    (cfa.base == target->sp && cfa.offset < 0))
		return false;
	/* Below the stack pointer there is only what a function that was run into would save. */
	if (machine->registers[target->pc].base == target->sp &&
	    machine->registers[target->pc].offset < 0)
		return false;
	rule_start(rule, kind);
	rule->cfa = cfa;
	rule->return_address = return_address;
	rule->return_address.number = target->link == NO_REGISTER ? target->pc : target->link;
	for (unsigned number = 0; number < target->pc; number++) {
		if (!(target->preserved & bit(number)) || number == target->sp)
			continue;

		struct term value = value_at_return(machine, number, number);

		if (!term_is_register(&value, number))
			rule_add(rule, number, relative_to_cfa(value, &cfa));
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

static struct term evaluate(const struct machine *machine, const struct term *term, struct term cfa)
{
	struct term base = term->base == REGISTER_CFA ? cfa : machine_value(machine, term->base);

	if (term->kind == TERM_LOAD)
		return machine_word_at(machine, base, term->offset);
	return term->kind == TERM_SUM ? term_plus(base, term->offset) : term_of(TERM_UNKNOWN, 0, 0);
}

bool code_return_by(struct machine *machine, const struct rule *rule)
{
	const struct machine before = *machine;
	struct term cfa;

	if (rule->kind < RULE_TABLE || rule->is_signal_frame || rule->expressions)
		return false;
	cfa = evaluate(&before, &rule->cfa, term_of(TERM_UNKNOWN, 0, 0));
	machine_assign(machine, machine->target->sp, cfa);
	machine_assign(machine, machine->target->pc, evaluate(&before, &rule->return_address, cfa));
	for (unsigned i = 0; i < rule->term_count; i++)
		machine_assign(machine, rule->terms[i].number,
			       evaluate(&before, &rule->terms[i], cfa));
	return true;
}

static bool rule_of_tail_call(const struct machine *machine, struct rule *rule)
{
	struct machine returned = *machine;

	code_return_for_callee(&returned);
	return code_rule_of_return(&returned, RULE_INFERRED, rule);
}

/* Whether the link register has been taken off the stack, or out of another register. */
static bool has_restored_link(const struct machine *machine)
{
	const struct term *sp = &machine->registers[machine->target->sp];
	struct term link = machine_value(machine, machine->target->link);

	if (link.kind == TERM_SUM)
		return link.base != machine->target->link && link.base < UNWIND_REGISTERS &&
		       !link.offset;
	return link.kind == TERM_LOAD && link.base == sp->base && link.offset < sp->offset;
}

/* What the paths from a place show where none leads to a return. */
struct outlook {
	struct rule tail_call; /* that of an indirect jump, which may be a switch instead */
	enum frame_sign sign;
};

static void note_sign(const struct explorer *explorer, struct outlook *outlook)
{
	const struct machine *machine = &explorer->path.machine;
	const struct saved_register *saved = slot_of(machine, machine->target->link);

	if (saved && saved->address.offset < 0)
		outlook->sign = SIGN_PROLOGUE_AHEAD;
	else if (!saved && outlook->sign < SIGN_CALL && is_call(&explorer->last))
		outlook->sign = SIGN_CALL;
	else if (!saved && !outlook->sign && explorer->last.flow == FLOW_SWITCH)
		outlook->sign = SIGN_SWITCH;
}

/* Reads a rule from the way to the function's return. */
static bool rule_to_return(struct explorer *explorer, const struct module_place *place,
			   struct rule *rule, struct outlook *outlook)
{
	const struct machine *machine = &explorer->path.machine;
	struct instruction call;
	/* A table may follow the call, which then returns to one of the cases. */
	bool is_in_switch =
		place->after_call && (place->address & place->module->target->isa_bit) &&
		call_ends_at(place->module, place->address, &call) && call.cases.entry_size;

	rule_start(&outlook->tail_call, RULE_UNKNOWN);
	outlook->sign = SIGN_NONE;
	explorer_start(explorer, place->module, is_in_switch ? call.address : place->address);
	if (place->after_call)
		machine_return_from_call(&explorer->path.machine);
	while (explorer_advance(explorer)) {
		enum flow flow = explorer_execute(explorer)->flow;

		if (flow == FLOW_RETURN && code_rule_of_return(machine, RULE_INFERRED, rule))
			return true;
		if (flow != FLOW_NEXT && machine->target->link != NO_REGISTER &&
		    !explorer->path.calls)
			note_sign(explorer, outlook);
		if (flow != FLOW_LEAVE && flow != FLOW_INDIRECT)
			continue;
		if (has_restored_link(machine) && rule_of_tail_call(machine, rule))
			return true;
		if (outlook->tail_call.kind == RULE_UNKNOWN)
			rule_of_tail_call(machine, &outlook->tail_call);
	}
	return false;
}

static bool points_into_frame(const struct machine *machine, unsigned number)
{
	const struct term *value = &machine->registers[number];

	return slot_of(machine, number) && value->kind == TERM_SUM &&
	       value->base == machine->target->sp;
}

/* A frame pointer holds good even where the stack pointer is moved in a loop. */
static unsigned register_that_finds_frame(const struct machine *machine)
{
	const struct unwind_target *target = machine->target;
	bool sp_is_lost = machine->registers[target->sp].base != target->sp;
	unsigned usual = target->frame_pointer;

	if (points_into_frame(machine, usual) &&
	    (sp_is_lost || (target->link == NO_REGISTER &&
			    slot_of(machine, usual)->address.offset == -target->word_size &&
			    machine->registers[usual].offset == -target->word_size)))
		return usual;
	if (!sp_is_lost)
		return target->sp;
	return target->isa_bit && points_into_frame(machine, target->compact_frame_pointer)
		       ? target->compact_frame_pointer
		       : NO_REGISTER;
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
	else if (term_is_register(&machine->registers[target->link], target->link))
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
	return !term_is_register(&machine->registers[machine->target->sp], machine->target->sp);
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
		if ((last->flow == FLOW_SWITCH || last->flow == FLOW_INDIRECT ||
		     (last->cases.entry_size && !last->cases.count)) &&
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
				 entry.start | (place->address & target->isa_bit), place,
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
	return call_ends_at(place->module, place->address, &call) &&
	       (code_ends_function(place->module, place->address) ||
		(call.flow == FLOW_CALL &&
		 !explorer_may_return(explorer, place->module, call.target)));
}

bool code_rule_infer(struct explorer *explorer, const struct module_place *place, uint64_t start,
		     struct rule *rule)
{
	struct module *module = place->module->module;
	const struct symbol *function = module_symbol_at(module, place_instruction(place));
	uint64_t isa_bit = place->address & place->module->target->isa_bit;
	struct outlook outlook = { .tail_call.kind = RULE_UNKNOWN };

	if (!code_is_past_the_end(explorer, place) &&
	    rule_to_return(explorer, place, rule, &outlook))
		return true;
	/* The cold part of a function is entered with the frame already built. */
	if (function)
		start = strstr(function->name, ".cold") ? 0 : function->address;
	if (start) {
		code_rule_from_start(explorer, place->module, start | isa_bit, place, rule);
		if (rule->kind == RULE_INFERRED)
			return true;
	}
	if (!function && !start &&
	    start_search_rule(explorer, place, place->after_call ? SIGN_CALL : outlook.sign, rule))
		return true;
	if (outlook.sign == SIGN_PROLOGUE_AHEAD) {
		machine_start(&explorer->path.machine, place->module->target);
		return rule_of_tail_call(&explorer->path.machine, rule);
	}
	memcpy(rule, &outlook.tail_call, rule_size(&outlook.tail_call));
	return rule->kind == RULE_INFERRED;
}

static bool saves_link_at_once(struct explorer *explorer, const struct module_tables *module,
			       uint64_t start)
{
	const struct saved_register *saved;

	explorer_start(explorer, module, start);
	while (explorer_advance(explorer) && explorer_execute(explorer)->flow == FLOW_NEXT)
		continue;
	saved = slot_of(&explorer->path.machine, module->target->link);
	return saved && saved->address.offset < 0;
}

bool code_is_function(struct explorer *explorer, struct module_tables *module, uint64_t start)
{
	const struct unwind_target *target = module->target;
	const struct module_place place = { module, start, false };
	struct outlook unused;
	struct rule rule;

	if (!rule_to_return(explorer, &place, &rule, &unused))
		return saves_link_at_once(explorer, module, start);
	if (target->link != NO_REGISTER)
		return term_is_register(&rule.return_address, target->link);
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
