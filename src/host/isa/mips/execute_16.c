/*
 * What MIPS16 and MIPS16e instructions do to the stack. Only jumps have a delay slot here, which is
 * run together with them. EXTEND is a prefix that widens the next instruction's immediate.
 */
#include "host/isa/mips/private.h"

enum {
	OP_ADDIU_SP,
	OP_ADDIU_PC,
	OP_B,
	OP_JAL,
	OP_BEQZ,
	OP_BNEZ,
	OP_SHIFT,
	OP_ADDIU = 8,
	OP_ADDIU_SELF,
	OP_SLTIU = 11,
	OP_I8,
	OP_LI,
	OP_LB = 16,
	OP_LH,
	OP_LW_SP,
	OP_LW,
	OP_LBU,
	OP_LHU,
	OP_LW_PC,
	OP_SW_SP = 26,
	OP_RRR = 28,
	OP_RR,
	OP_EXTEND,
};

/* The functions of OP_I8. */
enum {
	I8_BTEQZ,
	I8_BTNEZ,
	I8_SW_RA,
	I8_ADJUST_SP,
	I8_SAVE_RESTORE,
	I8_MOVE_TO_ANY,
	I8_MOVE_FROM_ANY = 7,
};

/* A bit for each opcode of 64-bit code, and for the functions of OP_RR that write rx or ry. */
#define INVALID_OPCODES (1U << 7 | 1U << 15 | 1U << 23 | 3U << OP_EXTEND)
#define RR_WRITES_X 0x7f000
#define RR_WRITES_Y 0xd0
#define RR_BREAK 5
#define RR_NEG 11

#define LONGEST_SWITCH 14 /* bytes from the check of an index to its jump */

struct mips16_operands {
	uint32_t half;
	uint32_t prefix; /* the EXTEND, or 0 */
	unsigned x;
	unsigned y;
};

/* Three bits name s0, s1 and v0 to a3. */
static unsigned register_at(uint32_t half, unsigned low)
{
	unsigned number = field(half, low, 3);

	return number < 2 ? MIPS_S0 + number : number;
}

static struct mips16_operands operands_of(uint32_t prefix, uint32_t half)
{
	return (struct mips16_operands){ half, prefix, register_at(half, 8), register_at(half, 5) };
}

static int64_t extended(uint32_t prefix, uint32_t half)
{
	return sign_extend(field(prefix, 0, 5) << 11 | field(prefix, 5, 6) << 5 | field(half, 0, 5),
			   16);
}

/* An extended immediate is not scaled. */
static int64_t immediate(const struct mips16_operands *op, int64_t plain)
{
	return op->prefix ? extended(op->prefix, op->half) : plain;
}

/* li v0, HIGH; addiu v1, pc, LOW; sll v0, 16 */
bool mips16_is_entry(const struct code_source *source, uint64_t address)
{
	return code_peek(source, address + 2, 2) >> 5 == 0x6a00 >> 5 &&
	       code_peek(source, address + 6, 2) >> 5 == 0x0b00 >> 5 &&
	       code_peek(source, address + 10, 2) == 0x3240;
}

/* Only a load with EXTEND reaches further than 1 KB, and few functions are as long as 4 KB. */
bool mips16_is_literal(const struct code_source *source, uint64_t address)
{
	struct cursor in = code_before(source, address, 4 * KIB);

	for (uint32_t prefix = 0, half; in.left; prefix = half >> 11 == OP_EXTEND ? half : 0) {
		size_t distance = align_up(in.left + (prefix ? 2 : 0), 4);

		half = cursor_u16(&in);
		if (half >> 11 == OP_LW_PC &&
		    (prefix ? (size_t)extended(prefix, half) : 4 * field(half, 0, 8)) == distance)
			return true;
	}
	return false;
}

/* From the top of the frame down: ra, s8, s7 to s2, s1 and s0, as far as they are listed. */
static void save_or_restore(struct machine *machine, const struct mips16_operands *op)
{
	unsigned more = field(op->prefix, 8, 3);
	int64_t size = 8 * (field(op->prefix, 4, 4) << 4 | field(op->half, 0, 4));
	uint32_t listed = field(op->half, 6, 1) << MIPS_RA | (uint32_t)(more == 7) << MIPS_S8 |
			  (((1U << more) - 1) & 0x3f) << MIPS_S2 |
			  field(op->half, 4, 1) << MIPS_S1 | field(op->half, 5, 1) << MIPS_S0;
	bool saves = field(op->half, 7, 1);
	int64_t offset;

	if (!size && !op->prefix)
		size = 128;
	offset = saves ? 0 : size;
	for (unsigned number = MIPS_RA; number >= MIPS_S0; number--) {
		if (field(listed, number, 1))
			(saves ? machine_store : machine_load)(machine, number, MIPS_SP,
							       offset -= 4);
	}
	machine_add(machine, MIPS_SP, MIPS_SP, saves ? -size : size);
}

static void branch(const struct mips16_operands *op, unsigned width, struct instruction *out)
{
	instruction_goes(out, FLOW_JUMP,
			 out->length + 2 * immediate(op, sign_extend(op->half, width)));
	out->conditional = op->half >> 11 != OP_B;
}

static void execute_i8(struct machine *machine, const struct mips16_operands *op,
		       struct instruction *out)
{
	uint32_t half = op->half;

	switch (field(half, 8, 3)) {
	case I8_BTEQZ:
	case I8_BTNEZ:
		branch(op, 8, out);
		break;
	case I8_SW_RA:
		machine_store(machine, MIPS_RA, MIPS_SP, immediate(op, 4 * field(half, 0, 8)));
		break;
	case I8_ADJUST_SP:
		machine_add(machine, MIPS_SP, MIPS_SP, immediate(op, 8 * sign_extend(half, 8)));
		break;
	case I8_SAVE_RESTORE:
		save_or_restore(machine, op);
		break;
	case I8_MOVE_TO_ANY:
		machine_add(machine, field(half, 3, 2) << 3 | field(half, 5, 3),
			    register_at(half, 0), 0);
		break;
	case I8_MOVE_FROM_ANY:
		machine_add(machine, op->y, field(half, 0, 5), 0);
		break;
	default:
		out->flow = FLOW_STOP;
	}
}

static void execute_rr(struct machine *machine, const struct mips16_operands *op,
		       struct instruction *out)
{
	unsigned function = field(op->half, 0, 5);

	if (function == RR_NEG)
		machine_multiply(machine, op->x, op->y, -1);
	else if (field(RR_WRITES_X | RR_WRITES_Y, function, 1))
		machine_forget(machine, field(RR_WRITES_X, function, 1) ? op->x : op->y);
	else if (function == RR_BREAK)
		out->flow = FLOW_STOP;
}

/* Any instruction that has no delay slot. */
static void execute_plain(struct machine *machine, const struct mips16_operands *op,
			  struct instruction *out)
{
	uint32_t half = op->half, opcode = half >> 11;
	int64_t words = immediate(op, 4 * field(half, 0, 8));
	/* MIPS16e2 gives other meanings to instructions where EXTEND leaves three bits unused. */
	bool is_other = op->prefix && field(half, 5, 3);

	switch (opcode) {
	case OP_ADDIU_SP:
		machine_add(machine, op->x, is_other ? NO_REGISTER : MIPS_SP, words);
		break;
	case OP_B:
	case OP_BEQZ:
	case OP_BNEZ:
		branch(op, opcode == OP_B ? 11 : 8, out);
		break;
	case OP_ADDIU_PC:
	case OP_SHIFT:
		machine_forget(machine, op->x);
		break;
	case OP_ADDIU:
		machine_add(machine, op->y, op->x,
			    op->prefix ? sign_extend(field(op->prefix, 0, 4) << 11 |
							     field(op->prefix, 4, 7) << 4 |
							     field(half, 0, 4),
						     15)
				       : sign_extend(half, 4));
		break;
	case OP_ADDIU_SELF:
		machine_add(machine, op->x, op->x, immediate(op, sign_extend(half, 8)));
		break;
	case OP_I8:
		execute_i8(machine, op, out);
		break;
	case OP_LI:
		machine_constant(machine, op->x, immediate(op, field(half, 0, 8)) & 0xffff);
		if (is_other)
			machine_forget(machine, op->x);
		break;
	case OP_LB:
	case OP_LH:
	case OP_LBU:
	case OP_LHU:
		machine_forget(machine, op->y);
		break;
	case OP_LW_SP:
		machine_load(machine, op->x, is_other ? NO_REGISTER : MIPS_SP, words);
		break;
	case OP_LW:
		machine_load(machine, op->y, op->x, immediate(op, 4 * field(half, 0, 5)));
		break;
	case OP_LW_PC:
		out->literal = (out->address & ~(uint64_t)3) + (uint64_t)words;
		machine_constant(machine, op->x, (int32_t)code_peek(out->source, out->literal, 4));
		break;
	case OP_SW_SP:
		machine_store(machine, op->x, is_other ? NO_REGISTER : MIPS_SP, words);
		break;
	case OP_RRR:
		machine_add_register(machine, register_at(half, 2), op->x, op->y,
				     half & 2 ? -1 : 1);
		break;
	case OP_RR:
		execute_rr(machine, op, out);
		break;
	default:
		if (field(INVALID_OPCODES, opcode, 1))
			out->flow = FLOW_STOP;
	}
}

/* The instruction whose last half is at an address. */
static struct mips16_operands operands_at(const struct code_source *source, uint64_t address)
{
	uint32_t prefix = code_peek(source, address - 2, 2);

	return operands_of(prefix >> 11 == OP_EXTEND ? prefix : 0, code_peek(source, address, 2));
}

/* gcc's switch: [sltiu X, COUNT; bteqz;] sll; la Y, TABLE; addu; lh or lw; addu; jr; the table. */
static struct case_table table_after(const struct instruction *jump)
{
	uint64_t address = jump->address - 1;
	uint32_t load = code_peek(jump->source, address - 4, 2) >> 11;
	struct case_table table = { .is_signed = true };

	if ((load != OP_LH && load != OP_LW) ||
	    code_peek(jump->source, address - 2, 2) >> 11 != OP_RRR)
		return table;
	for (uint64_t at = address - 6; address - at <= LONGEST_SWITCH; at -= 2) {
		struct mips16_operands op = operands_at(jump->source, at);
		uint64_t taken = (at & ~(uint64_t)3) + 4 * field(op.half, 0, 8);

		if (op.half >> 11 == OP_ADDIU_PC && taken - address - jump->length < 4) {
			table.address = taken;
			table.entry_size = load == OP_LH ? 2 : 4;
		} else if (op.half >> 8 == (OP_I8 << 3 | I8_BTEQZ)) {
			op = operands_at(jump->source, at - (op.prefix ? 4 : 2));
			if (op.half >> 11 == OP_SLTIU)
				table.count = (uint16_t)immediate(&op, field(op.half, 0, 8));
			break;
		}
	}
	return table;
}

/* Without RESTORE, gcc takes the return address off the stack to a3. */
static void jump_register(struct machine *machine, const struct mips16_operands *op, uint32_t slot,
			  struct instruction *out)
{
	unsigned through = field(op->half, 5, 1) ? MIPS_RA : op->x;
	struct term value = machine->registers[through];

	if (field(op->half, 6, 1)) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (through != MIPS_RA && (out->cases = table_after(out)).entry_size) {
		out->flow = FLOW_SWITCH;
	} else if (through == MIPS_RA || term_is_register(&value, MIPS_RA) ||
		   (through == MIPS_A3 && (term_is_register(&value, MIPS_A3) ||
					   (value.kind == TERM_LOAD &&
					    value.base == machine->registers[MIPS_SP].base)))) {
		machine_add(machine, MIPS_PC, through, 0);
		out->flow = FLOW_RETURN;
	} else { /* MIPS16 code has no tail calls, but a PLT stub has move t9, X in its slot */
		out->flow = out->length == 4 && slot >> 3 == 0x6538 >> 3 ? FLOW_LEAVE : FLOW_SWITCH;
	}
}

void mips16_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	struct cursor in = cursor_in_order(code, LONGEST_INSTRUCTION, machine->target->big_endian);
	uint32_t first = cursor_u16(&in), second = cursor_u16(&in), slot = second;
	struct mips16_operands op = operands_of(0, first);

	if (first >> 11 == OP_JAL) {
		uint32_t index = field(first, 0, 5) << 21 | field(first, 5, 5) << 16 | second;

		out->length = 6;
		out->flow = FLOW_CALL;
		out->target = mips_region_target(out->address, index) | !field(first, 10, 1);
		slot = cursor_u16(&in);
	} else if (first >> 11 == OP_RR && !field(first, 0, 5)) {
		out->length = field(first, 7, 1) ? 2 : 4;
		jump_register(machine, &op, slot, out);
		if (out->length == 2)
			return;
	} else {
		out->length = first >> 11 == OP_EXTEND ? 4 : 2;
		out->is_padding = !first || first == MIPS16_NOP;
		if (out->length == 4) {
			op = operands_of(first, second);
			out->is_entry = second >> 11 == OP_LI &&
					mips16_is_entry(out->source, out->address - 1);
		}
		execute_plain(machine, &op, out);
		return;
	}

	/* A branch in a delay slot shows that this is no code. */
	struct instruction in_slot = { .address = out->address, .source = out->source };

	op = operands_of(0, slot);
	execute_plain(machine, &op, &in_slot);
	out->literal = in_slot.literal;
	if (in_slot.flow != FLOW_NEXT)
		out->flow = FLOW_STOP;
}
