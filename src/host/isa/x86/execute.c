/* x86 and x86_64: what some instructions do to the stack. */
#include "arch/x86/instruction.h"
#include "host/isa/x86/private.h"

_Static_assert(NO_REGISTER == ARCH_NO_REGISTER, "the parser's numbers are used as they are");

static void push(struct machine *machine, unsigned from)
{
	const struct unwind_target *target = machine->target;

	machine_store(machine, from, target->sp, -target->word_size);
	machine_add(machine, target->sp, target->sp, -target->word_size);
}

static void pop(struct machine *machine, unsigned to)
{
	const struct unwind_target *target = machine->target;

	machine_load(machine, to, target->sp, 0);
	machine_add(machine, target->sp, target->sp, target->word_size);
}

static enum flow indirect_jump_flow(const struct x86_instruction *op)
{
	if (op->no_track || op->indexed)
		return FLOW_SWITCH;
	return op->direct == NO_REGISTER ? FLOW_LEAVE : FLOW_INDIRECT;
}

static bool execute_control(struct machine *machine, const struct x86_instruction *op,
			    bool finds_itself, struct instruction *out)
{
	unsigned opcode = op->opcode;

	out->conditional = x86_is_conditional_jump(opcode);
	if (out->conditional || opcode == 0xe9 || opcode == 0xeb) {
		instruction_goes(out, FLOW_JUMP, (int64_t)out->length + op->immediate);
	} else if (finds_itself) {
		push(machine, NO_REGISTER);
	} else if (opcode == 0xe8) {
		instruction_goes(out, FLOW_CALL, (int64_t)out->length + op->immediate);
	} else if (opcode == 0xff && op->extension == 2) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (opcode == 0xff && op->extension == 4) {
		out->flow = indirect_jump_flow(op);
	} else if (opcode == 0xc2 || opcode == 0xc3) {
		pop(machine, machine->target->pc);
		out->flow = FLOW_RETURN;
	} else if (opcode == 0xcc || opcode == 0xf4 || opcode == 0xca || opcode == 0xcb ||
		   opcode == 0xcf || x86_is_undefined(opcode)) {
		out->flow = FLOW_STOP;
	} else {
		return false;
	}
	return true;
}

static bool execute_stack(struct machine *machine, const struct x86_instruction *op)
{
	const struct unwind_target *target = machine->target;
	unsigned opcode = op->opcode;

	if (opcode >> 3 == 0x50 >> 3) {
		push(machine, x86_register(op, opcode, REX_B));
	} else if (opcode >> 3 == 0x58 >> 3) {
		pop(machine, x86_register(op, opcode, REX_B));
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && op->extension == 6)) {
		push(machine, op->direct);
	} else if (opcode == 0x8f || opcode == 0x9d) {
		pop(machine, op->direct);
	} else if (opcode == 0xc9) {
		machine_add(machine, target->sp, target->frame_pointer, 0);
		pop(machine, target->frame_pointer);
	} else if (opcode == 0x60 || opcode == 0x61 || opcode == 0x94 || opcode == 0xc8) {
		machine_forget(machine, target->sp);
	} else {
		return false;
	}
	return true;
}

/*
 * gcc ends a realigned frame with `lea -WORD(%reg), %sp; ret`, where %reg holds the CFA. If that
 * register is the caller's, it was pushed first: `lea -2*WORD(%reg), %sp; pop %reg; ret`.
 */
static bool execute_realigned_return(struct machine *machine, const struct x86_instruction *op,
				     const uint8_t *next, struct instruction *out)
{
	const struct unwind_target *target = machine->target;
	size_t prefix = op->is_64 && *next == 0x41;
	bool pops = next[prefix] >> 3 == 0x58 >> 3;

	if (op->opcode != 0x8d || op->reg != target->sp || next[pops ? prefix + 1 : 0] != 0xc3 ||
	    op->displacement != -(1 + pops) * target->word_size || op->base >= UNWIND_REGISTERS ||
	    machine->registers[op->base].kind != TERM_LOAD)
		return false;
	machine->registers[target->sp] = machine->registers[op->base];
	if (pops)
		machine->registers[op->base] = term_of(TERM_LOAD, REGISTER_CFA, op->displacement);
	machine->registers[target->pc] = term_of(TERM_LOAD, REGISTER_CFA, -target->word_size);
	out->flow = FLOW_RETURN;
	return true;
}

enum {
	ALU_ADD = 0,
	ALU_SUB = 5,
	ALU_CMP = 7
};

/* An instruction that works on whole words. */
static bool execute_word(struct machine *machine, const struct x86_instruction *op)
{
	bool has_immediate = op->opcode == 0x81 || op->opcode == 0x83;

	if (has_immediate && op->extension == ALU_ADD)
		machine_add(machine, op->direct, op->direct, op->immediate);
	else if (has_immediate && op->extension == ALU_SUB)
		machine_add(machine, op->direct, op->direct, -(int64_t)op->immediate);
	else if (op->opcode == 0x89 && op->direct != NO_REGISTER)
		machine_add(machine, op->direct, op->reg, 0);
	else if (op->opcode == 0x89)
		machine_store(machine, op->reg, op->base, op->displacement);
	else if (op->opcode == 0x8b && op->direct != NO_REGISTER)
		machine_add(machine, op->reg, op->direct, 0);
	else if (op->opcode == 0x8b)
		machine_load(machine, op->reg, op->base, op->displacement);
	else if (op->opcode == 0x8d)
		machine_add(machine, op->reg, op->base, op->displacement);
	else
		return false;
	return true;
}

static void forget_result(struct machine *machine, const struct x86_instruction *op)
{
	unsigned opcode = op->opcode;
	bool is_arithmetic = opcode < 0x40 && opcode >> 3 != ALU_CMP;

	if ((is_arithmetic && (opcode & 7) == 1) || opcode == 0x87 || opcode == 0x89 ||
	    opcode == 0xc7 || ((opcode == 0x81 || opcode == 0x83) && op->extension != ALU_CMP))
		machine_forget(machine, op->direct);
	if ((is_arithmetic && (opcode & 7) == 3) || opcode == 0x87 || opcode == 0x8b ||
	    opcode == 0x8d)
		machine_forget(machine, op->reg);
	if (opcode >> 3 == 0xb8 >> 3)
		machine_forget(machine, x86_register(op, opcode, REX_B));
}

void x86_execute(struct machine *machine, const uint8_t *code, struct instruction *out)
{
	struct cursor in = cursor_over(code, X86_LONGEST);
	struct x86_instruction op;
	bool known = x86_parse(&in, machine->target->word_size == 8, &op);
	bool is_word = op.is_64 ? op.rex & REX_W : !op.narrow_operand;
	/* A call of the next instruction, which takes the address. */
	bool finds_itself = op.opcode == 0xe8 && !op.immediate &&
			    (*in.next >> 3 == 0x58 >> 3 || memcmp(in.next, "\x81\x04\x24", 3) == 0);

	out->length = (unsigned)(in.next - code);
	if (!known || cursor_overran(&in))
		out->flow = FLOW_STOP;
	else if (!execute_control(machine, &op, finds_itself, out) &&
		 !execute_stack(machine, &op) &&
		 !execute_realigned_return(machine, &op, in.next, out) &&
		 !(is_word && execute_word(machine, &op)))
		forget_result(machine, &op);
}
