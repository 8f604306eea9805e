/*
 * What MIPS32 instructions mean for a probe. A branch and its delay slot are one step: a trap in
 * the slot is reported for the branch, where the kernel knows of no probe and kills the program.
 */
#include "arch/code.h"

#define TARGET 25 /* t9, which holds the address of a function that is called through a pointer */
#define STACK 29
#define FRAME 30
#define LINK 31

/* By opcode, and by the function code of SPECIAL. The others are 64-bit, or of release 6. */
#define KNOWN_OPCODES 0x232b4f7fb0fbffff
#define KNOWN_SPECIALS 0x005f0cff0f0fbfdf

code_decoder code_decode_mips;

static void describe_special(uint32_t word, struct code_context *context, struct code_step *step)
{
	unsigned function = word & 63, from = code_bits(word, 21, 5),
		 other = code_bits(word, 16, 5);
	unsigned to = code_bits(word, 11, 5);
	bool adds = function == 0x21, moves = (adds || function == 0x25) && !other; /* ADDU, OR */

	if (!(KNOWN_SPECIALS >> function & 1)) {
		step->flow = CODE_UNKNOWN;
	} else if (function == 0x08 || function == 0x09) { /* JR and JALR */
		step->flow = to		      ? CODE_CALL
			     : from == LINK   ? CODE_RETURN
			     : from == TARGET ? CODE_INDIRECT
					      : CODE_SWITCH;
		step->data = from == TARGET ? context->address : 0;
	} else if (function == 0x0d) { /* BREAK, which also guards a division */
		step->flow = CODE_TRAP;
	} else if (function == 0x0c || function >= 0x30) { /* SYSCALL, and conditional traps */
		step->unsteppable = true;
	} else {
		if (moves)
			code_note_move(step, to, from, STACK, FRAME);
		step->copies_link = moves && from == LINK;
		step->sets_link = to == LINK;
	}
}

static void describe(uint32_t word, struct code_context *context, struct code_step *step)
{
	unsigned opcode = word >> 26, from = code_bits(word, 21, 5), to = code_bits(word, 16, 5);
	unsigned long next = step->address + 4;
	bool is_on_float = opcode == 0x11 && from == 8;

	if (!(KNOWN_OPCODES >> opcode & 1)) {
		step->flow = CODE_UNKNOWN;
	} else if (opcode == 0) {
		describe_special(word, context, step);
	} else if (opcode == 2 || opcode == 3 || opcode == 0x1d) { /* J, JAL and JALX */
		step->flow = opcode == 2 ? CODE_JUMP : CODE_CALL;
		step->target = (next & 0xf0000000) | code_bits(word, 0, 26) << 2 | (opcode == 0x1d);
	} else if ((opcode & 0x2c) == 4 || is_on_float ||
		   (opcode == 1 && !(to & 12))) { /* branches */
		step->flow = opcode == 1 && to & 16 ? CODE_CALL : CODE_JUMP;
		step->target = next + code_signed(word << 2, 18);
		step->conditional = opcode == 4 ? from != to : opcode != 1 || from || !(to & 1);
	} else if (opcode == 0x0f && to == 15) { /* LUI t7 starts an entry of the PLT */
		context->address = code_signed(word << 16, 32);
	} else if (opcode == 0x23 && from == 15 && to == TARGET && context->address) {
		context->address += code_signed(word, 16);
	} else {
		/* The kernel emulates floating point and RDHWR, and takes that for a fault. */
		step->unsteppable = opcode == 1 || (opcode & 0x3c) == 0x10 || opcode > 0x38 ||
				    (opcode > 0x30 && opcode < 0x38 && opcode != 0x33) ||
				    (opcode == 0x1f && (word & 63) == 0x3b);
		step->locks = opcode == 0x30;
		step->unlocks = opcode == 0x38;
		step->loads_stack = opcode == 0x23 && to == STACK;
		step->copies_link = opcode == 0x2b && to == LINK && from != STACK;
		step->sets_link = opcode == 0x23 && to == LINK;
	}
}

void code_decode_mips(struct cursor *in, struct code_context *context, struct code_step *step)
{
	describe(cursor_u32(in), context, step);
	if (step->flow == CODE_PLAIN || step->flow >= CODE_TRAP) {
		step->unsteppable |= step->flow == CODE_TRAP;
		return;
	}

	struct code_step slot = { .address = step->address + 4 };

	describe(cursor_u32(in), context, &slot);
	if (slot.flow != CODE_PLAIN && slot.flow != CODE_TRAP)
		step->flow = CODE_UNKNOWN;
	step->has_delay_slot = true;
	step->loads_stack = slot.loads_stack;
	step->copies_stack = slot.copies_stack;
	step->copies_link = slot.copies_link;
	step->other = slot.other;
	/* A uprobe has one place for all threads in which it keeps where a branch goes to. */
	step->unsteppable =
		slot.unsteppable || step->conditional || !step->target || step->target & 1;
}
