/* What RV64GC instructions mean for a probe. */
#include "arch/code.h"

#define LINK 1
#define STACK 2
#define FRAME 8
#define SECOND_LINK 5 /* t0, through which hand-written code may return */

code_decoder code_decode_riscv64;

/* Gathers a jump's distance. `places` has the instruction's bit for each of its bits from 1 up. */
static unsigned long distance(uint32_t word, const char *places)
{
	uint32_t value = 0;
	unsigned width = 1;

	for (; *places; places++)
		value |= code_bits(word, (unsigned)*places, 1) << width++;
	return code_signed(value, width);
}

static void jump(struct code_step *step, uint32_t word, const char *places, bool conditional)
{
	step->flow = CODE_JUMP;
	step->conditional = conditional;
	step->target = step->address + distance(word, places);
}

static enum code_flow flow_by_register(const struct code_context *context, unsigned from,
				       bool links)
{
	return links ? CODE_CALL : from == LINK ? CODE_RETURN : code_jump_by(context, from);
}

static void describe_compressed(uint32_t word, struct code_context *context, struct code_step *step)
{
	unsigned kind = word & 0xe003, to = code_bits(word, 7, 5), from = code_bits(word, 2, 5);
	bool adds = code_bits(word, 12, 1);

	if (kind == 0xa001) {
		jump(step, word, "\3\4\5\13\2\7\6\11\12\10\14", false);
	} else if (kind == 0xc001 || kind == 0xe001) {
		jump(step, word, "\3\4\12\13\2\5\6\14", true);
	} else if (!word || word == 0x9002) { /* C.EBREAK */
		step->flow = CODE_TRAP;
	} else if (kind == 0x8002 && !from) {
		step->flow = flow_by_register(context, to, adds);
	} else if (kind == 0x8002) { /* C.MV and C.ADD */
		step->copies_link = from == LINK && to != SECOND_LINK;
		step->sets_link = to == LINK;
		if (!adds)
			code_note_move(step, to, from, STACK, FRAME);
		code_note_write(context, to, adds);
	} else if (kind == 0x4000 || kind == 0x6000) { /* C.LW and C.LD */
		code_note_write(context, 8 + (from & 7), false);
	} else if (kind == 0x6002) { /* C.LDSP */
		code_note_write(context, to, false);
	}
	step->frees_frame = (kind == 0x0001 || kind == 0x6001) && to == STACK; /* C.ADDI SP */
	if (step->flow != CODE_PLAIN)
		step->needs_linux = CODE_LINUX(6, 6);
}

void code_decode_riscv64(struct cursor *in, struct code_context *context, struct code_step *step)
{
	uint32_t word = cursor_u16(in);
	unsigned long before = context->address;

	context->address = 0;
	if ((word & 3) != 3) {
		describe_compressed(word, context, step);
		return;
	}
	word |= (uint32_t)cursor_u16(in) << 16;

	unsigned opcode = word & 0x7f, to = code_bits(word, 7, 5), from = code_bits(word, 15, 5);
	unsigned long near = before ? before + code_signed(word >> 20, 12) : 0;

	if ((opcode & 0x1f) == 0x1f) { /* longer than four bytes */
		step->flow = CODE_UNKNOWN;
	} else if (opcode == 0x63) {
		jump(step, word, "\10\11\12\13\31\32\33\34\35\36\7\37", true);
	} else if (opcode == 0x6f) {
		jump(step, word, "\25\26\27\30\31\32\33\34\35\36\24\14\15\16\17\20\21\22\23\37",
		     false);
		step->flow = to ? CODE_CALL : CODE_JUMP;
	} else if (opcode == 0x67 && from == 28 && to == 6) { /* JALR T1, T3 ends a PLT stub */
		step->flow = CODE_INDIRECT;
		step->data = before;
	} else if (opcode == 0x67) { /* JALR, which after AUIPC is a far call or jump */
		step->target = near;
		step->flow = near && !to ? CODE_JUMP : flow_by_register(context, from, to);
	} else if (opcode == 0x23) { /* stores */
		step->copies_link = code_bits(word, 20, 5) == LINK && from != STACK;
	} else {
		if (opcode == 0x17 &&
		    (to == LINK || to == SECOND_LINK || to == 6 || to == 28)) /* AUIPC */
			context->address = step->address + code_signed(word & 0xfffff000, 32);
		else if (opcode == 0x03 && to == 28 && from == 28) /* the load of a PLT stub */
			context->address = near;
		step->loads_stack = to == STACK && opcode == 0x03;
		if ((word & 0xfff0707f) == 0x13) /* MV */
			code_note_move(step, to, from, STACK, FRAME);
		step->locks = opcode == 0x2f && word >> 27 == 2;
		step->unlocks = opcode == 0x2f && word >> 27 == 3;
		step->unsteppable = opcode == 0x73 || opcode == 0x0f; /* SYSTEM and FENCE */
		step->copies_link = (word & 0xfffff07f) == 0x00008013 && to != SECOND_LINK; /* MV */
		step->sets_link = to == LINK;
		code_note_write(context, to, (word & 0xfe00707f) == 0x33);
	}
}
