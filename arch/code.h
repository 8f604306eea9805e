/* What placing a probe must know of a machine instruction. Each architecture has a decoder. */
#ifndef ARCH_CODE_H
#define ARCH_CODE_H

#include "arch/arch.h"
#include "base/cursor.h"

#define CODE_LINUX(major, minor) ((major) << 8 | (minor))

enum code_flow {
	CODE_PLAIN,
	CODE_CALL,     /* of `target`; if that is 0, of a pointer */
	CODE_JUMP,     /* to `target` */
	CODE_SWITCH,   /* a jump through a table of the function's own places */
	CODE_INDIRECT, /* any other jump to a computed address */
	CODE_RETURN,
	CODE_TRAP,
	CODE_UNKNOWN, /* its length is not known either */
};

/* Addresses are as linked. They are longs, which halves this code on a 32-bit device. */
struct code_step {
	unsigned long address;
	unsigned long target;
	unsigned long data;  /* a fixed address that it reads or takes, or 0 */
	unsigned long table; /* the array from which an indirect jump picks its target, or 0 */
	/*
	 * Where a call pushes its return address, loads are described: of the word at `offset`
	 * from the register with the DWARF number `base`. A return's says where its target is, as
	 * does the load of the link register that frees a frame.
	 */
	int32_t offset;
	uint8_t base; /* or ARCH_NO_REGISTER */
	uint8_t length;
	uint8_t flow;
	uint8_t data_size; /* or 0 if the data may be of any size */
	bool conditional;
	bool has_delay_slot; /* the instruction after a branch, which `length` includes */
	bool copies_link;    /* it puts the link register somewhere other than on the stack */
	bool sets_link;	     /* it uses the link register for some other value */
	bool loads_stack;    /* it sets the stack pointer from memory or another register */
	bool copies_stack;   /* it puts the stack pointer in another register */
	uint8_t other; /* if one of these four is a move, 1 more than the other register's number */
	bool frees_frame;     /* it may end an epilogue, and changes no result */
	bool unlikely;	      /* no block of code starts like this, so here it is probably data */
	bool unsteppable;     /* the kernel's uprobes ignore it, or run it wrongly */
	uint16_t needs_linux; /* they do so only before this CODE_LINUX() version; or 0 */
	bool locks;   /* a load that reserves memory: any trap makes the store after it fail */
	bool unlocks; /* that store */
};

/* What the instructions just before have left in registers. Start from zeros. */
struct code_context {
	uint32_t sums;	       /* a bit for each register that holds the sum of two others */
	bool has_linked;       /* the last one has put the return address of a call in place */
	unsigned long address; /* a part of an address, or the place that a pointer came from */
};

/* Fills in `step`, which is zeroed but for its `address` and `base`, from the bytes at `in`. */
typedef void code_decoder(struct cursor *in, struct code_context *context, struct code_step *step);

/* Decodes the instruction that starts `code`, which lies at `address`. */
void code_decode(const struct arch *arch, struct cursor code, unsigned long address,
		 struct code_context *context, struct code_step *step);

/* For decoders: `width` bits of an instruction, from bit `low` up. */
inline uint32_t code_bits(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

inline unsigned long code_signed(uint32_t value, unsigned width)
{
	return (unsigned long)((int32_t)(value << (32 - width)) >> (32 - width));
}

/* For decoders: register `number`, below 32 or ARCH_NO_REGISTER, may have been written. */
inline void code_note_write(struct code_context *context, unsigned number, bool is_sum)
{
	if (number != ARCH_NO_REGISTER)
		context->sums = (context->sums & ~(1U << number)) | (uint32_t)is_sum << number;
}

/* For decoders: a move between registers. Restoring the stack pointer from the frame's is no load.
 */
inline void code_note_move(struct code_step *step, unsigned to, unsigned from, unsigned stack,
			   unsigned frame)
{
	if (to != stack && from != stack)
		return;
	step->copies_stack = to != stack;
	step->loads_stack = from != stack && from != frame;
	step->other = (uint8_t)(1 + (to == stack ? from : to));
}

/* A switch adds an entry of its table to a base. A pointer to a function is loaded whole. */
inline enum code_flow code_jump_by(const struct code_context *context, unsigned number)
{
	return context->sums >> number & 1 ? CODE_SWITCH : CODE_INDIRECT;
}

#endif
