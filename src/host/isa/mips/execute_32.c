/*
 * What MIPS32 instructions do to the stack. A branch is run together with its delay slot: no sample
 * and no signal comes between the two, since the processor then reports the branch's address.
 */
#include "base/byte_order.h"
#include "host/isa/mips/private.h"

enum {
	OP_SPECIAL,
	OP_REGIMM,
	OP_J,
	OP_JAL,
	OP_BEQ,
	OP_BLEZ = 6,
	OP_ADDI = 8,
	OP_ADDIU,
	OP_ORI = 0x0d,
	OP_LUI = 0x0f,
	OP_COP1 = 0x11,
	OP_SPECIAL2 = 0x1c,
	OP_JALX,
	OP_SPECIAL3 = 0x1f,
	OP_LW = 0x23,
	OP_SW = 0x2b,
};

/* A bit for each opcode that a 32-bit program may have, and for those whose result goes to rt. */
#define VALID_OPCODES 0x232b4f7ff0faffffULL
#define WRITES_RT 0x0101007f0000ff00ULL
#define LIKELY 0x10 /* in an opcode: the branch runs its delay slot only if it is taken */

#define WITH_SLOT 8
#define SYSCALL 0x0c
#define BREAK 0x0d
#define ALWAYS_TRAPS 0x34 /* teq zero, zero */
#define CALL_EXIT 4001
#define CALL_EXIT_GROUP 4246

static unsigned rs_of(uint32_t word)
{
	return field(word, 21, 5);
}

static unsigned rt_of(uint32_t word)
{
	return field(word, 16, 5);
}

static uint32_t word_at(const struct instruction *instruction, int index)
{
	return code_peek(instruction->source, instruction->address + (uint64_t)(4 * index), 4);
}

bool mips32_is_valid(uint32_t word)
{
	unsigned opcode = word >> 26;

	if ((opcode & ~(LIKELY | 1U)) == OP_BLEZ)
		return !rt_of(word);
	return opcode == OP_LUI ? !rs_of(word) : VALID_OPCODES >> opcode & 1;
}

/* lui gp, HIGH; addiu gp, gp, LOW; addu gp, gp, t9. Further in, t9 must be moved on first. */
bool mips32_is_entry(const struct code_source *source, uint64_t address)
{
	return code_peek(source, address, 4) >> 16 == 0x3c1c &&
	       code_peek(source, address + 8, 4) == 0x0399e021 &&
	       (code_peek(source, address - 4, 4) & 0xffffffe0) != 0x27390000;
}

static void execute_special(struct machine *machine, uint32_t word)
{
	unsigned to = field(word, 11, 5), function = field(word, 0, 6);

	if (function >> 2 == 0x20 >> 2) /* add, addu, sub, subu */
		machine_add_register(machine, to, rs_of(word), rt_of(word), function & 2 ? -1 : 1);
	else if (function == 0x25 && !(rs_of(word) && rt_of(word))) /* or, as a move */
		machine_add(machine, to, rs_of(word) | rt_of(word), 0);
	else if (function == SYSCALL)
		machine_forget(machine, MIPS_V0);
	else if (function != BREAK && function < 0x30) /* those and the traps have a code in rd */
		machine_forget(machine, to);
}

/* Any instruction but a branch. */
static void execute_plain(struct machine *machine, uint32_t word)
{
	unsigned opcode = word >> 26, rs = rs_of(word), rt = rt_of(word);
	unsigned function = field(word, 0, 6);
	int64_t immediate = sign_extend(word, 16), value;

	machine_constant(machine, MIPS_ZERO, 0);
	if (opcode == OP_SPECIAL)
		execute_special(machine, word);
	else if (opcode == OP_ADDI || opcode == OP_ADDIU)
		machine_add(machine, rt, rs, immediate);
	else if (opcode == OP_LUI)
		machine_constant(machine, rt, (int32_t)(word << 16));
	else if (opcode == OP_ORI && machine_has_constant(machine, rs, &value))
		machine_constant(machine, rt, value | field(word, 0, 16));
	else if (opcode == OP_LW)
		machine_load(machine, rt, rs, immediate);
	else if (opcode == OP_SW)
		machine_store(machine, rt, rs, immediate);
	else if ((WRITES_RT >> opcode & 1) || (opcode == OP_COP1 && rs < 4) ||
		 (opcode == OP_SPECIAL3 &&
		  (function < 8 || function == 0x3b))) /* ext, ins, rdhwr */
		machine_forget(machine, rt);
	else if (opcode == OP_SPECIAL2 || opcode == OP_SPECIAL3)
		machine_forget(machine, field(word, 11, 5));
}

/* Whether one of the two instructions before the jump computes its target, as a switch does. */
static bool follows_look_up(const struct instruction *jump, unsigned through)
{
	for (int index = -2; index < 0; index++) {
		uint32_t word = word_at(jump, index);

		if (word == (through << 21 | MIPS_GP << 16 | through << 11 | 0x21) ||
		    (word >> 26 == OP_LW && rt_of(word) == through && through != MIPS_T9))
			return true;
	}
	return false;
}

/*
 * A function is called through t9, from which it computes gp. A stub for lazy binding calls the
 * loader so, but has put its own return address in t7, and is never returned to. The stubs by
 * which MIPS16 code gets floating-point results keep theirs in s2.
 */
static enum flow jump_register(struct machine *machine, uint32_t word, uint32_t slot,
			       const struct instruction *jump)
{
	unsigned through = rs_of(word);

	if (word == MIPS_JALR_T9 &&
	    (mips_is_move(word_at(jump, -1), MIPS_T7, MIPS_RA) ||
	     mips_is_move(word_at(jump, -2), MIPS_T7, MIPS_RA)) &&
	    rt_of(slot) == MIPS_T9 - 1) {
		machine_add(machine, MIPS_RA, MIPS_T7, 0);
		return FLOW_LEAVE;
	}
	if (field(word, 11, 5))
		return FLOW_INDIRECT_CALL;
	if (through != MIPS_RA && follows_look_up(jump, through))
		return FLOW_SWITCH;
	if (through == MIPS_RA || through == MIPS_S2 ||
	    (through != MIPS_T9 && term_is_register(&machine->registers[through], MIPS_RA))) {
		machine_add(machine, MIPS_PC, through, 0);
		return FLOW_RETURN;
	}
	return through == MIPS_T9 || mips_is_move(slot, MIPS_T9, through) ? FLOW_LEAVE
									  : FLOW_SWITCH;
}

/* Hand-written code calls a place just ahead, and there uses ra to learn its own address. */
static bool only_takes_address(const struct instruction *call)
{
	uint64_t distance = call->target - call->address;

	for (int index = 0; distance - WITH_SLOT <= LONGEST_INSTRUCTION - WITH_SLOT && index < 3;
	     index++) {
		uint32_t word = word_at(call, (int)distance / 4 + index);

		if (word >> 26
			    ? word >> 26 >= OP_ADDI && rs_of(word) == MIPS_RA
			    : (word & 0x20) && (rs_of(word) == MIPS_RA || rt_of(word) == MIPS_RA))
			return true;
	}
	return false;
}

static void branch_and_link(struct machine *machine, uint32_t word, struct instruction *out)
{
	out->flow = FLOW_CALL;
	if (!rs_of(word) && !(rt_of(word) & 1)) { /* if zero is below zero */
		out->flow = FLOW_NEXT;
	} else if (only_takes_address(out)) {
		out->flow = FLOW_NEXT;
		out->length = (unsigned)(out->target - out->address);
	}
	if (out->flow == FLOW_NEXT) {
		machine_forget(machine, MIPS_RA);
		out->target = 0;
	}
}

/* Where an ordinary branch is not taken, its slot is simply the next instruction. */
static void branch(uint32_t word, bool always, bool is_likely, struct instruction *out)
{
	instruction_goes(out, FLOW_JUMP, 4 + 4 * sign_extend(word, 16));
	out->conditional = !always;
	if (!always && !is_likely)
		out->length = 4;
}

/* False for an instruction that has no delay slot. */
static bool execute_control(struct machine *machine, uint32_t word, uint32_t slot,
			    struct instruction *out)
{
	unsigned opcode = word >> 26, rs = rs_of(word), rt = rt_of(word);

	if (opcode == OP_SPECIAL && field(word, 1, 5) == 8 >> 1) { /* jr, jalr */
		out->flow = jump_register(machine, word, slot, out);
	} else if (opcode == OP_J || opcode == OP_JAL || opcode == OP_JALX) {
		out->flow = opcode == OP_J ? FLOW_JUMP : FLOW_CALL;
		out->target =
			mips_region_target(out->address, field(word, 0, 26)) | (opcode == OP_JALX);
	} else if ((opcode & ~(LIKELY | 3U)) == OP_BEQ) {
		branch(word, (opcode & 3) == 0 && rs == rt, opcode & LIKELY, out);
	} else if (opcode == OP_REGIMM && rt >> 2 == 0x10 >> 2) {
		branch(word, true, false, out);
		branch_and_link(machine, word, out);
	} else if ((opcode == OP_REGIMM && (rt < 4 || rt == 0x1c)) ||
		   (opcode == OP_COP1 && rs == 8)) {
		branch(word, !rs && (rt & 1), rt & 2, out);
	} else {
		return false;
	}
	return true;
}

static bool stops(const struct machine *machine, uint32_t word)
{
	int64_t call;

	if (word == SYSCALL && machine_has_constant(machine, MIPS_V0, &call))
		return call == CALL_EXIT || call == CALL_EXIT_GROUP;
	return !mips32_is_valid(word) || (word & 0xfc00003f) == BREAK ||
	       (word & 0xffff003f) == ALWAYS_TRAPS;
}

void mips32_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	bool big_endian = machine->target->big_endian;
	uint32_t word = (uint32_t)number_load(code, 4, big_endian);
	uint32_t slot = (uint32_t)number_load(code + 4, 4, big_endian);

	if (out->address % 4 || stops(machine, word)) {
		out->length = 4 - out->address % 4;
		out->flow = FLOW_STOP;
		return;
	}
	out->is_system_call = word == SYSCALL;
	out->length = WITH_SLOT;
	if (execute_control(machine, word, slot, out)) {
		execute_plain(machine, slot);
		return;
	}
	out->length = 4;
	out->is_padding = !word;
	out->is_entry = word >> 26 == OP_LUI && mips32_is_entry(out->source, out->address);
	execute_plain(machine, word);
}
