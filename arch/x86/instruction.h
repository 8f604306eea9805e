/* Takes an x86 or x86_64 instruction apart, for probes and for the unwinder. */
#ifndef ARCH_X86_INSTRUCTION_H
#define ARCH_X86_INSTRUCTION_H

#include "arch/code.h"

#define X86_LONGEST 15

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

/* Each is added to the opcodes of its kind. */
#define X86_TWO_BYTE 0x100   /* after 0x0f */
#define X86_THREE_BYTE 0x200 /* after 0x0f38 or 0x0f3a */
#define X86_VECTOR 0x300     /* after a VEX, EVEX or XOP prefix */

/* Registers are numbered as in DWARF, or are ARCH_NO_REGISTER. */
struct x86_instruction {
	bool is_64;
	bool narrow_operand;
	bool narrow_address;
	bool no_track;
	bool repeats;	 /* it has the prefix 0xf2 */
	bool odd_prefix; /* LOCK, or a segment other than FS and GS */
	bool indexed;
	bool absolute; /* the memory operand has no base register */
	bool relative; /* or its base is the next instruction's address */
	uint8_t rex;
	unsigned opcode;
	unsigned extension; /* ModRM's middle field, as a part of the opcode */
	unsigned reg;	    /* the same as a register */
	unsigned direct;    /* the other operand if it is a register */
	unsigned base;	    /* or else its base register, if that and `displacement` are all */
	int32_t displacement;
	int32_t immediate; /* its first four bytes */
};

/* Steps over one instruction. False if it is none that is known; `in` may also have overrun. */
bool x86_parse(struct cursor *in, bool is_64, struct x86_instruction *op);

/* The register that three bits of the instruction name, with one of its REX_ bits. */
unsigned x86_register(const struct x86_instruction *op, unsigned low_bits, unsigned rex_bit);

static inline bool x86_is_conditional_jump(unsigned opcode)
{
	return opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode >> 2 == 0xe0 >> 2;
}

/* UD2, UD1 and UD0, which compilers put where the code must not go on. */
static inline bool x86_is_undefined(unsigned opcode)
{
	return opcode == X86_TWO_BYTE + 0x0b || opcode == X86_TWO_BYTE + 0xb9 ||
	       opcode == X86_TWO_BYTE + 0xff;
}

#endif
