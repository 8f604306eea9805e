#include "host/unwind/code/correction.h"

#include "host/unwind/tables/table_rule.h"

#define LONGEST_EPILOGUE 16  /* instructions */
#define LONGEST_CALL_SETUP 8 /* the same */

/*
 * Gives the rule for the place where the explorer started, given that the table is right at
 * `address`, which the explorer has reached.
 */
static bool rule_by_table_at(const struct explorer *explorer, const struct module_place *place,
			     uint64_t address, struct rule *rule)
{
	struct machine machine = explorer->path.machine;
	struct table_entry entry;
	struct exidx_copy copy;
	struct rule there;

	address = without_isa_bit(place->module, address);
	return module_tables_find(place->module, address, &copy, &entry) &&
	       table_rule(place->module, &entry, address, &there) &&
	       code_return_by(&machine, &there) && code_rule_of_return(&machine, RULE_KNOWN, rule);
}

static bool rule_by_callee(const struct explorer *explorer, struct rule *rule)
{
	struct machine machine = explorer->path.machine;

	code_return_for_callee(&machine);
	return code_rule_of_return(&machine, RULE_KNOWN, rule);
}

static bool has_popped(const struct machine *machine)
{
	const struct term *sp = &machine->registers[machine->target->sp];

	return sp->base != machine->target->sp || sp->offset > 0;
}

static bool rule_by_prologue(struct explorer *explorer, const struct module_place *place,
			     struct rule *rule)
{
	const struct symbol *function =
		module_symbol_at(place->module->module, place_instruction(place));

	return function &&
	       code_rule_from_start(explorer, place->module,
				    function->address | (place->address & 1), place,
				    rule) == REACH_YES &&
	       rule->kind == RULE_INFERRED;
}

/*
 * An EXIDX entry is right only at calls, so following the code to the nearest call or return gives
 * the exact rule.
 */
static void correct_exidx(struct explorer *explorer, const struct module_place *place,
			  struct rule *rule)
{
	bool met_switch = false, met_doubt = false;
	struct rule other;

	explorer_start(explorer, place->module, place->address);
	while (explorer_advance(explorer) && !explorer->path.calls) {
		const struct instruction *last = explorer_execute(explorer);
		const struct machine *machine = &explorer->path.machine;
		bool leaves = last->flow == FLOW_LEAVE ||
			      (last->flow == FLOW_INDIRECT && has_popped(machine));

		if ((is_call(last) && rule_by_table_at(explorer, place, last->address, rule)) ||
		    (last->flow == FLOW_RETURN && code_rule_of_return(machine, RULE_KNOWN, rule)) ||
		    (leaves && rule_by_callee(explorer, rule)))
			return;
		if (last->flow == FLOW_SWITCH && !met_switch)
			met_switch = rule_by_table_at(explorer, place, last->address, rule);
		met_doubt |= last->flow == FLOW_INDIRECT || is_call(last);
	}
	if (met_switch)
		return;
	if (rule_by_prologue(explorer, place, &other)) {
		memcpy(rule, &other, rule_size(&other));
		rule->kind = RULE_KNOWN;
	} else if (met_doubt) {
		rule->kind = RULE_INFERRED;
	}
}

static bool restores(const struct rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->term_count; i++)
		if (rule->terms[i].number == number)
			return true;
	return false;
}

/* Whether the code has already taken down a part of the frame that the table still describes. */
static bool is_ahead_of(const struct rule *code, const struct rule *table,
			const struct unwind_target *target)
{
	if (table->expressions)
		return !restores(code, target->frame_pointer);
	if (code->cfa.base != target->sp)
		return false;
	if (table->cfa.base == target->sp)
		return code->cfa.offset < table->cfa.offset;
	return restores(table, table->cfa.base) && !restores(code, table->cfa.base);
}

/* Some compilers describe no epilogues, and gcc does not finish those of realigned frames. */
static void correct_epilogue(struct explorer *explorer, const struct module_place *place,
			     const struct table_entry *entry, struct rule *rule)
{
	const struct instruction *last = NULL;
	struct rule code;
	bool found;

	explorer_start(explorer, place->module, place->address);
	while (explorer->steps < LONGEST_EPILOGUE && (!last || last->flow == FLOW_NEXT) &&
	       explorer_advance(explorer))
		last = explorer_execute(explorer);
	if (!last || last->conditional)
		return;
	if (last->flow == FLOW_JUMP && (last->target < entry->start || last->target >= entry->end))
		found = rule_by_table_at(explorer, place, last->target, &code);
	else
		found = last->flow == FLOW_RETURN &&
			code_rule_of_return(&explorer->path.machine, RULE_KNOWN, &code);
	if (found && is_ahead_of(&code, rule, place->module->target))
		memcpy(rule, &code, rule_size(&code));
}

/*
 * A system call takes its number in Thumb's frame pointer. C libraries keep that in another
 * register meanwhile, in assembly of which the table knows nothing: svc; mov r7, rN.
 */
static void correct_lent_frame_pointer(struct explorer *explorer, const struct module_place *place,
				       struct rule *rule)
{
	unsigned pointer = place->module->target->compact_frame_pointer;
	bool is_at_call = instruction_at(place->module, place->address).is_system_call;
	struct rule later;

	if (!is_at_call && !instruction_at(place->module, place->address - 2).is_system_call)
		return;
	explorer_start(explorer, place->module, place->address + (is_at_call ? 2 : 0));
	if (explorer_advance(explorer) && explorer_execute(explorer)->flow == FLOW_NEXT &&
	    !term_is_register(&explorer->path.machine.registers[pointer], pointer) &&
	    rule_by_table_at(explorer, place, explorer->path.address, &later))
		memcpy(rule, &later, rule_size(&later));
}

/* How far the instruction at an address moves the stack pointer, or 0 if that is not a number. */
static int64_t stack_change_at(const struct module_tables *module, uint64_t address,
			       struct instruction *instruction)
{
	struct machine machine;

	machine_start(&machine, module->target);
	*instruction = machine_execute(&machine, &module->code, address);

	const struct term *sp = &machine.registers[module->target->sp];

	return sp->kind == TERM_SUM && sp->base == module->target->sp ? sp->offset : 0;
}

/* Whether the code runs straight from `address` into a system call, on the same stack. */
static bool leads_to_system_call(const struct module_tables *module, uint64_t address)
{
	struct instruction next = { .flow = FLOW_NEXT };

	for (unsigned i = 0; i < LONGEST_CALL_SETUP && next.flow == FLOW_NEXT; i++) {
		if (stack_change_at(module, address, &next))
			return false;
		if (next.is_system_call)
			return true;
		address += next.length;
	}
	return false;
}

/*
 * On MIPS, C libraries push a system call's last arguments in assembly of which the table knows
 * nothing: addiu sp, -32; sw ...; syscall; addiu sp, 32.
 */
static void correct_pushed_arguments(const struct module_place *place,
				     const struct table_entry *entry, struct rule *rule)
{
	const struct module_tables *module = place->module;
	struct instruction passed = { .flow = FLOW_NEXT };
	uint64_t address = place->address;
	int64_t change = 0;
	struct rule before;

	for (unsigned i = 0; i <= LONGEST_CALL_SETUP && !change && address > entry->start; i++) {
		address -= sizeof(uint32_t);
		change = stack_change_at(module, address, &passed);
		if (passed.flow != FLOW_NEXT)
			return;
	}
	if (change < 0 && leads_to_system_call(module, address + passed.length) &&
	    table_rule(module, entry, address, &before) && before.cfa.offset == rule->cfa.offset)
		rule->cfa.offset -= change;
}

static bool same_place(const struct term *a, const struct term *b)
{
	return a->kind == b->kind && a->base == b->base && a->offset == b->offset;
}

static bool saves_above_frame(const struct rule *rule)
{
	return rule->return_address.kind == TERM_LOAD &&
	       rule->return_address.base == REGISTER_CFA && rule->return_address.offset >= 0;
}

/*
 * Assembly code often opens a table entry and describes nothing in it. And glibc's lazy binding on
 * aarch64 leaves out what the PLT has pushed, which shows from its second instruction on.
 */
static bool may_be_careless(const struct module_place *place, const struct table_entry *entry,
			    const struct rule *rule)
{
	const struct unwind_target *target = place->module->target;
	struct rule next;

	if (entry->is_blank || saves_above_frame(rule))
		return true;
	return target->link != NO_REGISTER && place_instruction(place) == entry->start &&
	       table_rule(place->module, entry, entry->start + target->longest_call, &next) &&
	       saves_above_frame(&next);
}

static bool correct_careless(struct explorer *explorer, const struct module_place *place,
			     uint64_t start, struct rule *rule)
{
	struct rule code;

	if (!code_rule_infer(explorer, place, start, &code) ||
	    (same_place(&code.cfa, &rule->cfa) &&
	     same_place(&code.return_address, &rule->return_address)))
		return false;
	memcpy(rule, &code, rule_size(&code));
	return true;
}

void correct_table_rule(struct explorer *explorer, const struct module_place *place,
			const struct table_entry *entry, struct rule *rule)
{
	const struct unwind_target *target = place->module->target;

	if (!place->module->has_code || rule->kind != RULE_TABLE || rule->is_signal_frame)
		return;
	if (entry->format != TABLE_EXIDX && may_be_careless(place, entry, rule) &&
	    correct_careless(explorer, place, entry->start, rule))
		return;
	if (place->after_call)
		return;
	if (entry->format == TABLE_EXIDX)
		correct_exidx(explorer, place, rule);
	else if (target->link != NO_REGISTER || rule->expressions)
		correct_epilogue(explorer, place, entry, rule);
	if (rule->kind != RULE_TABLE)
		return;
	if (place->address & target->isa_bit)
		correct_lent_frame_pointer(explorer, place, rule);
	else if (target->has_light_system_calls && rule->cfa.base == target->sp)
		correct_pushed_arguments(place, entry, rule);
}
