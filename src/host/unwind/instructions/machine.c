#include "host/unwind/instructions/machine.h"

static const struct term unknown = { .kind = TERM_UNKNOWN };

void machine_start(struct machine *machine, const struct unwind_target *target)
{
	machine->target = target;
	machine->conditional_left = 0;
	machine->slot_count = 0;
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		machine->registers[number] = (struct term){ 0, TERM_SUM, (uint8_t)number, 0 };
	machine->registers[target->pc] = unknown;
}

static struct term sum(struct term term, int64_t offset)
{
	if (!offset)
		return term;
	offset += term.offset;
	if (term.kind != TERM_SUM || offset != (int32_t)offset)
		return unknown;
	term.offset = (int32_t)offset;
	return term;
}

static void drop_slots(struct machine *machine, unsigned base, int64_t from, int64_t to)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < machine->slot_count; i++) {
		const struct term *address = &machine->slots[i].address;

		if (address->base != base || address->offset < from || address->offset >= to)
			machine->slots[kept++] = machine->slots[i];
	}
	machine->slot_count = (uint8_t)kept;
}

static void assign(struct machine *machine, unsigned to, struct term value)
{
	if (to == machine->target->sp) {
		const struct term *old = &machine->registers[to];

		if (value.kind != TERM_SUM || value.base == BASE_CONSTANT) {
			value = (struct term){ .kind = TERM_SUM, .base = BASE_LOST };
			drop_slots(machine, BASE_LOST, INT64_MIN, INT64_MAX);
		} else if (value.base == old->base && value.offset > old->offset) {
			drop_slots(machine, value.base, INT64_MIN, value.offset);
		}
	}
	if (to < UNWIND_REGISTERS)
		machine->registers[to] = value;
}

void machine_forget(struct machine *machine, unsigned to)
{
	assign(machine, to, unknown);
}

void machine_constant(struct machine *machine, unsigned to, int64_t value)
{
	assign(machine, to, sum((struct term){ .kind = TERM_SUM, .base = BASE_CONSTANT }, value));
}

static struct term value_of(const struct machine *machine, unsigned number)
{
	return number < UNWIND_REGISTERS ? machine->registers[number] : unknown;
}

void machine_add(struct machine *machine, unsigned to, unsigned from, int64_t offset)
{
	assign(machine, to, sum(value_of(machine, from), offset));
}

void machine_add_register(struct machine *machine, unsigned to, unsigned from, unsigned other,
			  int factor)
{
	struct term amount = value_of(machine, other);

	if (amount.kind == TERM_SUM && amount.base == BASE_CONSTANT)
		machine_add(machine, to, from, (int64_t)factor * amount.offset);
	else
		machine_forget(machine, to);
}

static const struct saved_register *find_slot(const struct machine *machine, struct term address)
{
	for (const struct saved_register *slot = machine->slots;
	     slot < machine->slots + machine->slot_count; slot++)
		if (slot->address.base == address.base && slot->address.offset == address.offset)
			return slot;
	return NULL;
}

static struct term word_at(const struct machine *machine, struct term address)
{
	const struct saved_register *slot = find_slot(machine, address);

	if (address.kind != TERM_SUM)
		return unknown;
	return slot ? slot->value : term_of(TERM_LOAD, address.base, address.offset);
}

void machine_load(struct machine *machine, unsigned to, unsigned base, int64_t offset)
{
	assign(machine, to, word_at(machine, sum(value_of(machine, base), offset)));
}

/*
 * Stores through other registers than the stack pointer are left out. They are seldom part of a
 * prologue, and an instruction that is not followed may have changed the register.
 */
void machine_store(struct machine *machine, unsigned from, unsigned base, int64_t offset)
{
	struct saved_register slot = { sum(value_of(machine, base), offset),
				       value_of(machine, from) };

	if (base != machine->target->sp || slot.address.kind != TERM_SUM)
		return;
	drop_slots(machine, slot.address.base, slot.address.offset, slot.address.offset + 1LL);
	if (machine->slot_count < MAX_SLOTS && slot.value.kind != TERM_UNKNOWN)
		machine->slots[machine->slot_count++] = slot;
}

static struct term evaluate(const struct machine *machine, const struct term *term, struct term cfa)
{
	struct term base = term->base == REGISTER_CFA ? cfa : value_of(machine, term->base);

	if (term->kind == TERM_SUM)
		return sum(base, term->offset);
	return term->kind == TERM_LOAD ? word_at(machine, sum(base, term->offset)) : unknown;
}

bool machine_return_by(struct machine *machine, const struct rule *rule)
{
	const struct machine before = *machine;
	struct term cfa;

	if (rule->kind < RULE_TABLE || rule->is_signal_frame || rule->expressions)
		return false;
	cfa = evaluate(&before, &rule->cfa, unknown);
	assign(machine, machine->target->sp, cfa);
	assign(machine, machine->target->pc, evaluate(&before, &rule->return_address, cfa));
	for (unsigned i = 0; i < rule->term_count; i++)
		assign(machine, rule->terms[i].number, evaluate(&before, &rule->terms[i], cfa));
	return true;
}
