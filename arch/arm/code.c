/* What A32 instructions mean for a probe. The kernel cannot probe Thumb code. */
#include "arch/code.h"

#define FRAME 11
#define STACK 13
#define LINK 14
#define PC 15
#define ALWAYS 14
#define NO_CONDITION 15

code_decoder code_decode_arm;

static unsigned long rotated_immediate(uint32_t word)
{
	uint32_t value = code_bits(word, 0, 8);
	unsigned turn = 2 * code_bits(word, 8, 4);

	return turn ? value >> turn | value << (32 - turn) : value;
}

/* Bit 23 says whether a load's offset is added or subtracted. */
static unsigned long indexed(uint32_t word, unsigned long base, unsigned long offset)
{
	return code_bits(word, 23, 1) ? base + offset : base - offset;
}

static void describe_literal(uint32_t word, struct code_step *step)
{
	unsigned long pc = step->address + 8;

	step->data_size = 8;
	if ((word & 0x0f300000) == 0x05100000) { /* LDR */
		step->data = indexed(word, pc, code_bits(word, 0, 12));
		step->data_size = 4;
	} else if ((word & 0x0f300e00) == 0x0d100a00) { /* VLDR */
		step->data = indexed(word, pc, 4UL * code_bits(word, 0, 8));
		step->data_size = code_bits(word, 8, 1) ? 8 : 4;
		step->unsteppable = true;
	} else if ((word & 0x0f7000f0) == 0x014000d0) { /* LDRD */
		step->data = indexed(word, pc, code_bits(word, 8, 4) << 4 | code_bits(word, 0, 4));
	} else if ((word & 0x0f300000) == 0x02000000 && code_bits(word, 22, 2) % 3) { /* ADR */
		step->data = indexed(word, pc, rotated_immediate(word));
	}
}

/* A load or an arithmetic instruction whose result goes to the program counter. */
static void describe_write_of_pc(uint32_t word, const struct code_context *context,
				 struct code_step *step)
{
	uint32_t plain = word & 0x0fffffff;

	step->flow = CODE_INDIRECT;
	if (plain == 0x01a0f00e) { /* MOV PC, LR */
		step->flow = CODE_RETURN;
	} else if (plain == 0x049df004) { /* POP {PC} */
		step->flow = CODE_RETURN;
		step->base = STACK;
	} else if ((plain & 0x0ff00000) == 0x00800000 || (plain & 0x0fff0000) == 0x079f0000) {
		step->flow = CODE_SWITCH; /* ADD PC, Rn, Rm or LDR PC, [PC, Rm] */
	} else if ((plain & 0x0fff0000) == 0x05bc0000 && context->address) { /* of a PLT stub */
		step->data = (uint32_t)(context->address + code_bits(word, 0, 12));
	}
}

static bool writes_pc(uint32_t word)
{
	bool is_load = (word & 0x0c100000) == 0x04100000 && (word & 0x02000010) != 0x02000010;
	/* Not comparisons and what is coded among them, nor multiplications. */
	bool is_arithmetic = !(word & 0x0c000000) && code_bits(word, 23, 2) != 2 &&
			     (word & 0x02000090) != 0x00000090;

	return code_bits(word, 12, 4) == PC && (is_load || is_arithmetic);
}

static void describe_link(uint32_t word, struct code_step *step)
{
	unsigned to = code_bits(word, 12, 4), from = code_bits(word, 0, 4);
	bool is_move = (word & 0x0fff0ff0) == 0x01a00000;
	bool is_load = (word & 0x0c100000) == 0x04100000;

	step->sets_link = to == LINK && (is_load || !(word & 0x0c000000));
	step->copies_link = (is_move && from == LINK) ||
			    (word & 0x0e1f4000) == 0x08004000; /* STM R0, {LR}, as in setjmp() */
	step->loads_stack |= to == STACK && is_load;
	if (is_move)
		step->other = (uint8_t)(1 + (step->sets_link ? from : to));
	if (is_move)
		code_note_move(step, to, from, STACK, FRAME);
}

void code_decode_arm(struct cursor *in, struct code_context *context, struct code_step *step)
{
	uint32_t word = cursor_u32(in);
	unsigned condition = word >> 28, base = code_bits(word, 16, 4);

	/* LDM with SP. Old compilers end a function so, from the frame. */
	step->loads_stack = (word & 0x0e102000) == 0x08102000 && base != FRAME && base != STACK;
	step->conditional = condition < ALWAYS;
	step->unlikely = condition != ALWAYS;
	if (code_bits(word, 25, 3) == 5) { /* B, BL, and BLX to Thumb code */
		step->flow = word >> 24 & 1 || condition == NO_CONDITION ? CODE_CALL : CODE_JUMP;
		step->target = step->address + 8 + 4 * code_signed(word, 24);
		if (condition == NO_CONDITION)
			step->target += 2 * code_bits(word, 24, 1) + 1;
	} else if (condition == NO_CONDITION) {
		step->unsteppable = (word & 0x0c300000) != 0x04100000; /* all but PLD and PLI */
	} else if ((word & 0x0fffffd0) == 0x012fff10) {		       /* BX and BLX */
		step->flow = word & 0x20		     ? CODE_CALL
			     : code_bits(word, 0, 4) == LINK ? CODE_RETURN
							     : CODE_INDIRECT;
	} else if ((word & 0x0e108000) == 0x08108000) { /* LDM with PC */
		step->flow =
			base == STACK && code_bits(word, 23, 2) == 1 ? CODE_RETURN : CODE_INDIRECT;
		step->unsteppable = code_bits(word, LINK, 1);
		step->base = STACK;
		step->offset = 4 * ((int32_t)count_bits(word & 0x7fff));
	} else if ((word & 0x0ff000f0) == 0x07f000f0) { /* UDF */
		step->flow = CODE_TRAP;
	} else if (writes_pc(word)) {
		describe_write_of_pc(word, context, step);
	} else if ((word & 0x0ff0f000) == 0x0280c000 && base >= 12) { /* ADD IP, PC or IP, #N */
		context->address = (base == PC ? step->address + 8 : context->address) +
				   rotated_immediate(word);
	} else if ((word & 0x0f800ff0) == 0x01800f90) { /* LDREX and STREX */
		step->unsteppable = true;
		step->locks = code_bits(word, 20, 1);
		step->unlocks = !step->locks;
	} else {
		/* Nor can it step system calls and coprocessors, floating point among them. */
		step->unsteppable = code_bits(word, 26, 2) == 3;
		describe_link(word, step);
	}
	/* Before ARMv5, a call of a pointer is MOV LR, PC and a jump. */
	if (step->flow == CODE_INDIRECT && context->has_linked)
		step->flow = CODE_CALL;
	context->has_linked = (word & 0x0fffffff) == 0x01a0e00f;
	if (base == PC && step->flow == CODE_PLAIN && condition != NO_CONDITION)
		describe_literal(word, step);
}
