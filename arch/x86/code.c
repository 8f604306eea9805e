/* What x86 and x86_64 instructions mean for a probe. */
#include "arch/x86/instruction.h"

/* Every build for x86_64 has this folder too. */
code_decoder code_decode_x86, code_decode_x86_64;

/* Input and output, interrupts, and loads of segment registers. */
static bool is_refused(uint8_t opcode)
{
	static const char refused[] = "\x6c\x6d\x6e\x6f\xcc\xcd\xce\xcf\xe4\xe5\xe6\xe7\xec\xed\xee"
				      "\xef\xf1\xf4\xfa\xfb\x07\x17\x1f";

	return memchr(refused, opcode, sizeof(refused) - 1);
}

/*
 * Linux 6.1 judges a vector instruction by its opcode byte alone, as if it had no prefix. So it
 * refuses VPXOR for being OUT, and skips VPCMPEQB for being a jump of no length. 7.3 gets them
 * right.
 */
static bool is_misread(uint8_t opcode)
{
	static const char misread[] = "\x06\x0e\x0f\x16\x1e\x27\x2f\x37\x3f\x60\x61\x62\x90\x9a\x9d"
				      "\xc2\xc3\xca\xcb\xd4\xd5\xd6\xe8\xe9\xea\xeb";

	return is_refused(opcode) || opcode >> 4 == 7 ||
	       memchr(misread, opcode, sizeof(misread) - 1);
}

static enum code_flow flow_of(const struct x86_instruction *op, const struct code_context *context)
{
	unsigned opcode = op->opcode;

	if (x86_is_conditional_jump(opcode) || opcode == 0xe9 || opcode == 0xeb)
		return CODE_JUMP;
	if (opcode == 0xe8 || (opcode == 0xff && op->extension >> 1 == 1))
		return CODE_CALL;
	if (opcode == 0xff && op->extension == 4 && op->direct != ARCH_NO_REGISTER)
		return code_jump_by(context, op->direct);
	if ((opcode == 0xff && op->extension >> 1 == 2) || opcode >> 1 == 0xca >> 1)
		return CODE_INDIRECT;
	if (opcode >> 1 == 0xc2 >> 1)
		return CODE_RETURN;
	return opcode == 0xcc || opcode == 0xf4 || x86_is_undefined(opcode) ? CODE_TRAP
									    : CODE_PLAIN;
}

/* MOV in its two directions, XCHG, LEA and POP. */
static void describe_stack(const struct x86_instruction *op, struct code_step *step)
{
	unsigned stack = op->is_64 ? 7 : 4, frame = op->is_64 ? 6 : 5;

	/* With memory as the source, `other` wraps to 0. */
	if (op->opcode == 0x8b || (op->opcode == 0x87 && op->reg == stack))
		code_note_move(step, op->reg, op->direct, stack, frame);
	else if ((op->opcode == 0x89 || op->opcode == 0x87) && op->direct != ARCH_NO_REGISTER)
		code_note_move(step, op->direct, op->reg, stack, frame);
	else if (op->opcode == 0x8d && op->base == stack)
		code_note_move(step, op->reg, stack, stack, frame);
	else
		step->loads_stack = op->opcode == 0x5c && !(op->rex & REX_B);
}

static void describe(struct cursor *in, bool is_64, struct code_context *context,
		     struct code_step *step)
{
	const uint8_t *start = in->next;
	struct x86_instruction op;
	bool known = x86_parse(in, is_64, &op);
	unsigned long next = step->address + (unsigned long)(in->next - start);
	unsigned opcode = op.opcode;

	step->flow = known ? flow_of(&op, context) : CODE_UNKNOWN;
	step->conditional = x86_is_conditional_jump(opcode);
	describe_stack(&op, step);
	step->unsteppable = op.odd_prefix || (opcode < X86_TWO_BYTE && is_refused((uint8_t)opcode));
	if (opcode >= X86_VECTOR && is_misread((uint8_t)opcode))
		step->needs_linux = CODE_LINUX(7, 3);
	if (step->flow == CODE_JUMP || opcode == 0xe8)
		step->target = next + (unsigned long)op.immediate;
	if (op.absolute)
		*(op.indexed ? &step->table : &step->data) =
			(op.relative ? next : 0) + (unsigned long)op.displacement;
	if (opcode == 0x8b || opcode == 0xff) { /* MOV and PUSH */
		step->base = (uint8_t)op.base;
		step->offset = op.displacement;
	} else if (opcode >> 3 == 0x58 >> 3 || step->flow == CODE_RETURN) { /* POP */
		step->base = is_64 ? 7 : 4;
	}
	if (opcode >> 3 == 0x58 >> 3 || opcode >> 3 == 0xb8 >> 3 || opcode == 0xa1)
		context->sums = 0; /* these load a register that no ModRM names */
	code_note_write(context, op.reg, opcode == 0x03); /* ADD, in its two directions */
	code_note_write(context, op.direct, opcode == 0x01);
}

void code_decode_x86(struct cursor *in, struct code_context *context, struct code_step *step)
{
	describe(in, false, context, step);
}

void code_decode_x86_64(struct cursor *in, struct code_context *context, struct code_step *step)
{
	describe(in, true, context, step);
}
