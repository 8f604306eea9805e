/* What a decoder says of an instruction, and how it looks at the code around that. */
#ifndef HOST_ISA_INSTRUCTION_H
#define HOST_ISA_INSTRUCTION_H

#include "base/cursor.h"

#define LONGEST_INSTRUCTION 32 /* the most that a decoder is handed */

/* A module's code, by link-time addresses. */
struct code_source {
	/* The bytes from an address on, or none. */
	struct bytes (*at)(const struct code_source *source, uint64_t address);
	bool big_endian;
};

/* The number of up to four bytes at an address, or 0 where there is none. */
uint32_t code_peek(const struct code_source *source, uint64_t address, unsigned size);

/* Reads the `most` bytes that end at an address, or fewer where the code starts within them. */
struct cursor code_before(const struct code_source *source, uint64_t address, size_t most);

/* The table of a switch. It lies among the code, and holds the distances from it to the cases. */
struct case_table {
	uint64_t address;
	uint16_t count;	    /* or 0 if that is not known */
	uint8_t entry_size; /* or 0 if there is no such table */
	uint8_t shift;	    /* by which an entry becomes a number of bytes */
	bool is_signed;
};

/* The address of a case, without an ISA bit. */
uint64_t case_table_target(const struct case_table *table, const struct code_source *source,
			   size_t index);

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_JUMP,
	FLOW_SWITCH,   /* an indirect jump that stays in the function */
	FLOW_LEAVE,    /* an indirect jump to another function, as in a PLT stub */
	FLOW_INDIRECT, /* an indirect jump that may do either */
	FLOW_RETURN,   /* to the value that is now in the pc register */
	FLOW_STOP,     /* a trap, or no instruction */
};

/* Addresses of code have the target's ISA bit. */
struct instruction {
	uint64_t address;		  /* given to the decoder */
	const struct code_source *source; /* the same */
	unsigned length;		  /* up to where the code goes on, or a call returns */
	enum flow flow;
	bool conditional;
	bool is_system_call; /* set only for Thumb and MIPS, where it bears on a frame */
	uint64_t target;
	struct case_table cases; /* of a FLOW_SWITCH, or of a FLOW_CALL that returns to a case */

	/* Only a target that has no read() needs to set these. */
	bool is_padding;
	bool is_entry;	  /* nothing but a function starts like this */
	uint64_t literal; /* the address of a word among the code that it loads, or 0 */
};

static inline bool is_call(const struct instruction *instruction)
{
	return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline void instruction_goes(struct instruction *out, enum flow flow, int64_t distance)
{
	out->flow = flow;
	out->target = out->address + (uint64_t)distance;
}

/* `width` bits of an instruction, from bit `low` up. */
static inline uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static inline int64_t sign_extend(uint32_t value, unsigned width)
{
	return (int32_t)(value << (32 - width)) >> (32 - width);
}

#endif
