/* What ARM instructions do to the stack. */
#include "host/isa/arm/private.h"

enum {
	CONDITION_ALWAYS = 0xe,
	UNCONDITIONAL_SPACE
};
enum {
	DATA_SUB = 2,
	DATA_ADD = 4,
	DATA_MOV = 13
};

#define PIPELINE 8 /* by which the pc reads ahead */

void arm_set_indexing(struct arm_transfer *transfer, bool before, bool up, bool write_back,
		      uint32_t offset)
{
	int64_t distance = up ? offset : -(int64_t)offset;

	transfer->offset = before ? distance : 0;
	transfer->advance = write_back || !before ? distance : 0;
}

void arm_transfer(struct machine *machine, const struct arm_transfer *transfer,
		  struct instruction *out)
{
	unsigned base = transfer->base;
	int base_index = -1;

	for (unsigned i = 0; i < transfer->count; i++) {
		unsigned number = transfer->registers[i];

		if (!transfer->loads)
			machine_store(machine, number, base, transfer->offset + 4 * i);
		else if (number == base)
			base_index = (int)i;
		else if (number == ARM_SP && transfer->count > 1)
			machine_add(machine, ARM_SP, base, 4); /* an APCS frame's saved value */
		else
			machine_load(machine, number, base == ARM_PC ? NO_REGISTER : base,
				     transfer->offset + 4 * i);
		if (transfer->loads && number == ARM_PC)
			out->flow =
				base == ARM_SP || transfer->count > 1 ? FLOW_RETURN : FLOW_LEAVE;
	}
	if (base_index >= 0)
		machine_load(machine, base, base, transfer->offset + 4 * base_index);
	else
		machine_add(machine, base, base, transfer->advance);
}

void arm_transfer_multiple(struct machine *machine, uint32_t word, struct instruction *out)
{
	struct arm_transfer transfer = { .loads = field(word, 20, 1), .base = field(word, 16, 4) };
	bool before = field(word, 24, 1), up = field(word, 23, 1);
	int64_t size;

	for (uint8_t number = 0; number < 16; number++)
		if (field(word, number, 1))
			transfer.registers[transfer.count++] = number;
	size = 4 * transfer.count;
	transfer.offset = (up ? 0 : -size) + (before == up ? 4 : 0);
	if (field(word, 21, 1))
		transfer.advance = up ? size : -size;
	arm_transfer(machine, &transfer, out);
}

void arm_transfer_floats(struct machine *machine, uint32_t word)
{
	unsigned base = field(word, 16, 4);
	int64_t size = 4 * field(word, 0, 8);

	if (field(word, 21, 1))
		machine_add(machine, base, base, field(word, 23, 1) ? size : -size);
}

void arm_jump_register(struct machine *machine, unsigned through, struct instruction *out)
{
	if (through == ARM_PC) {
		out->flow = FLOW_JUMP;
		out->target = (out->address + (out->address & 1 ? 4 : PIPELINE)) & ~(uint64_t)3;
	} else if (through == ARM_LR || term_is_register(&machine->registers[through], ARM_LR)) {
		machine_add(machine, ARM_PC, through, 0);
		out->flow = FLOW_RETURN;
	} else {
		out->flow = through == ARM_IP ? FLOW_LEAVE : FLOW_INDIRECT;
	}
}

/* The linker's way to a far function: ldr ip, [pc]; add pc, pc, ip; and the distance. */
static bool is_veneer(const struct instruction *jump)
{
	return code_peek(jump->source, jump->address - 4, 4) == 0xe59fc000;
}

static void execute_data(struct machine *machine, uint32_t word, struct instruction *out)
{
	unsigned operation = field(word, 21, 4), to = field(word, 12, 4), from = field(word, 16, 4);
	unsigned rotation = 2 * field(word, 8, 4), other = field(word, 0, 4);
	uint32_t value = field(word, 0, 8) >> rotation | field(word, 0, 8) << (32 - rotation) % 32;
	bool is_immediate = field(word, 25, 1), is_plain = !is_immediate && !field(word, 4, 8);
	int sign = operation == DATA_ADD ? 1 : operation == DATA_SUB ? -1 : 0;

	if (operation >> 2 == 2)
		return; /* comparisons, movw, movt, and status registers */
	if (to == ARM_PC && operation == DATA_MOV && is_plain)
		arm_jump_register(machine, other, out);
	else if (to == ARM_PC) /* the kernel's helpers are at a constant */
		out->flow = (is_immediate && from != ARM_PC) || is_veneer(out) ? FLOW_LEAVE
									       : FLOW_SWITCH;
	else if (sign && is_immediate)
		machine_add(machine, to, from, sign * (int64_t)(int32_t)value);
	else if (operation == DATA_MOV && is_plain)
		machine_add(machine, to, other, 0);
	else
		machine_forget(machine, to);
}

/* ldr and str, or with `count` 2, ldrd and strd. */
static void execute_transfer(struct machine *machine, uint32_t word, unsigned count,
			     struct instruction *out)
{
	uint8_t first = (uint8_t)field(word, 12, 4);
	bool is_byte = count == 1 && field(word, 22, 1);
	struct arm_transfer transfer = {
		.loads = count == 1 ? field(word, 20, 1) : !field(word, 5, 1),
		.base = field(word, 16, 4),
		.count = is_byte ? 0 : count,
		.registers = { first, first + 1 },
	};

	arm_set_indexing(&transfer, field(word, 24, 1), field(word, 23, 1), field(word, 21, 1),
			 count == 1 ? field(word, 0, 12)
				    : field(word, 8, 4) << 4 | field(word, 0, 4));
	arm_transfer(machine, &transfer, out);
}

static void execute_conditional(struct machine *machine, uint32_t word, struct instruction *out)
{
	if ((word & 0x0ffffff0) == 0x012fff10)
		arm_jump_register(machine, field(word, 0, 4), out);
	else if ((word & 0x0ffffff0) == 0x012fff30)
		out->flow = FLOW_INDIRECT_CALL;
	else if ((word & 0x0e5000d0) == 0x004000d0)
		execute_transfer(machine, word, 2, out);
	else if (field(word, 26, 2) == 0 && (word & 0x02000090) != 0x90)
		execute_data(machine, word, out);
	else if (field(word, 25, 3) == 2)
		execute_transfer(machine, word, 1, out);
	else if ((word & 0x0e50f010) == 0x0610f000) /* ldr pc with an index register */
		out->flow = FLOW_SWITCH;
	else if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
		out->flow = FLOW_STOP;
	else if (field(word, 25, 3) == 4)
		arm_transfer_multiple(machine, word, out);
	else if (field(word, 25, 3) == 5)
		instruction_goes(out, field(word, 24, 1) ? FLOW_CALL : FLOW_JUMP,
				 PIPELINE + 4 * sign_extend(word, 24));
	else if (field(word, 25, 3) == 6)
		arm_transfer_floats(machine, word);
}

void arm_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	uint32_t word;

	if (out->address & 1) {
		thumb_execute(machine, code, out);
		return;
	}
	memcpy(&word, code, sizeof(word));
	out->length = sizeof(word);
	out->conditional = word >> 28 < CONDITION_ALWAYS;
	if (out->address % 4)
		out->flow = FLOW_STOP;
	else if (word >> 28 != UNCONDITIONAL_SPACE)
		execute_conditional(machine, word, out);
	else if (field(word, 25, 3) == 5) /* blx, to Thumb code */
		instruction_goes(out, FLOW_CALL,
				 PIPELINE + 4 * sign_extend(word, 24) + 2 * field(word, 24, 1) + 1);
	/* ADD PC, PC, Rn skips a part of an unrolled loop, or of a list of branches. */
	out->conditional |= out->flow == FLOW_SWITCH && (word & 0x0ffff000) == 0x008ff000;
	/* Where there is no BLX to a computed address, MOV LR, PC makes a call of the next jump. */
	if (out->flow >= FLOW_SWITCH && out->flow <= FLOW_RETURN &&
	    field(code_peek(out->source, out->address - 4, 4), 0, 28) == 0x01a0e00f)
		out->flow = FLOW_INDIRECT_CALL;
}
