#include "host/isa/machine.h"

/*
 * The `number` of the unknown term that a call leaves in the link register. Its base and offset are
 * those that the stack pointer had.
 */
#define USED_LINK 1

static const struct term unknown = { .kind = TERM_UNKNOWN };

struct term term_of(enum term_kind kind, unsigned base, int64_t offset)
{
	if (offset != (int32_t)offset || base > REGISTER_CFA)
		return (struct term){ .kind = TERM_UNKNOWN };
	return (struct term){ (int32_t)offset, (uint8_t)kind, (uint8_t)base, 0 };
}

#define OWN(number)                                                                                \
	{                                                                                          \
		0, TERM_SUM, number, 0                                                             \
	}
#define FOUR_OWN(first) OWN(first), OWN((first) + 1), OWN((first) + 2), OWN((first) + 3)

/* A search starts a machine at every byte of the code, so this is copied and not computed. */
static const struct term start_values[] = {
	FOUR_OWN(0),  FOUR_OWN(4),  FOUR_OWN(8),  FOUR_OWN(12), FOUR_OWN(16),
	FOUR_OWN(20), FOUR_OWN(24), FOUR_OWN(28), OWN(32),
};

_Static_assert(COUNT_OF(start_values) == UNWIND_REGISTERS, "each register has a value");

void machine_start(struct machine *machine, const struct unwind_target *target)
{
	machine->target = target;
	machine->conditional_left = 0;
	machine->has_overrun = false;
	machine->slot_count = 0;
	memcpy(machine->registers, start_values, sizeof(start_values));
	machine->registers[target->pc] = unknown;
}

struct instruction machine_execute(struct machine *machine, const struct code_source *source,
				   uint64_t address)
{
	const struct unwind_target *target = machine->target;
	struct instruction instruction = { .address = address, .source = source };
	struct bytes code = source->at(source, address & ~(uint64_t)target->isa_bit);
	const uint8_t *bytes = code.data;
	uint8_t padded[LONGEST_INSTRUCTION];

	if (code.size < sizeof(padded)) {
		bytes = memset(padded, 0, sizeof(padded));
		if (code.size)
			memcpy(padded, code.data, code.size);
	}
	target->execute(machine, bytes, &instruction);
	if (instruction.length > code.size)
		return (struct instruction){ .address = address, .flow = FLOW_STOP };
	instruction.target = target_word(target, instruction.target);
	return instruction;
}

void machine_return_from_call(struct machine *machine)
{
	const struct term *sp = &machine->registers[machine->target->sp];

	machine_assign(machine, machine->target->link,
		       (struct term){ sp->offset, TERM_UNKNOWN, sp->base, USED_LINK });
}

struct term term_plus(struct term base, int64_t offset)
{
	if (!offset)
		return base;
	offset += base.offset;
	if (base.kind != TERM_SUM || offset != (int32_t)offset)
		return unknown;
	base.offset = (int32_t)offset;
	return base;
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

void machine_assign(struct machine *machine, unsigned to, struct term value)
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
	machine_assign(machine, to, unknown);
}

void machine_constant(struct machine *machine, unsigned to, int64_t value)
{
	machine_assign(machine, to,
		       term_plus((struct term){ .kind = TERM_SUM, .base = BASE_CONSTANT }, value));
}

struct term machine_value(const struct machine *machine, unsigned number)
{
	return number < UNWIND_REGISTERS ? machine->registers[number] : unknown;
}

void machine_add(struct machine *machine, unsigned to, unsigned from, int64_t offset)
{
	machine_assign(machine, to, term_plus(machine_value(machine, from), offset));
}

bool machine_has_constant(const struct machine *machine, unsigned number, int64_t *value)
{
	struct term term = machine_value(machine, number);

	*value = term.offset;
	return term.kind == TERM_SUM && term.base == BASE_CONSTANT;
}

void machine_add_register(struct machine *machine, unsigned to, unsigned from, unsigned other,
			  int factor)
{
	int64_t amount;

	if (machine_has_constant(machine, other, &amount))
		machine_add(machine, to, from, factor * amount);
	else if (factor == 1 && machine_has_constant(machine, from, &amount))
		machine_add(machine, to, other, amount);
	else
		machine_forget(machine, to);
}

void machine_multiply(struct machine *machine, unsigned to, unsigned from, int32_t factor)
{
	int64_t value;

	if (machine_has_constant(machine, from, &value))
		machine_constant(machine, to, value * factor);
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

struct term machine_word_at(const struct machine *machine, struct term base, int64_t offset)
{
	struct term address = term_plus(base, offset);
	const struct saved_register *slot = find_slot(machine, address);

	if (address.kind != TERM_SUM)
		return unknown;
	return slot ? slot->value : term_of(TERM_LOAD, address.base, address.offset);
}

void machine_load(struct machine *machine, unsigned to, unsigned base, int64_t offset)
{
	machine_assign(machine, to, machine_word_at(machine, machine_value(machine, base), offset));
}

/*
 * Stores through other registers than the stack pointer are left out. They are seldom part of a
 * prologue, and an instruction that is not followed may have changed the register.
 */
void machine_store(struct machine *machine, unsigned from, unsigned base, int64_t offset)
{
	struct saved_register slot = { term_plus(machine_value(machine, base), offset),
				       machine_value(machine, from) };

	if (base != machine->target->sp || slot.address.kind != TERM_SUM)
		return;
	machine->has_overrun |= slot.value.number == USED_LINK &&
				slot.value.base == slot.address.base &&
				slot.address.offset < slot.value.offset;
	drop_slots(machine, slot.address.base, slot.address.offset, slot.address.offset + 1LL);
	if (machine->slot_count < MAX_SLOTS && slot.value.kind != TERM_UNKNOWN)
		machine->slots[machine->slot_count++] = slot;
}
