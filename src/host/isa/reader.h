/* Reads instructions one after another, for what they say about the ends of functions. */
#ifndef HOST_ISA_READER_H
#define HOST_ISA_READER_H

#include "arch/code.h"
#include "host/isa/instruction.h"
#include "host/isa/target.h"

enum frame_effect {
	EFFECT_NONE,
	EFFECT_PADDING, /* it does nothing, and may fill the room between two functions */
	EFFECT_OPENS,	/* it grows the stack as a prologue does */
	EFFECT_ENTERS,	/* the same, in a way that nothing but a prologue does */
	EFFECT_CLOSES,	/* it shrinks the stack as an epilogue does */
};

struct read_instruction {
	uint32_t word;	       /* the four bytes that it starts with */
	struct code_step step; /* a target has no ISA bit */
	enum frame_effect effect;
	bool is_entry; /* nothing but a function starts like this */
	struct case_table cases;
};

struct instruction_reader {
	const struct arch *arch;
	const struct unwind_target *target;
	const struct code_source *source;
	struct code_context context;
	bool is_compact;	  /* the code is Thumb or MIPS16 */
	uint32_t page_registers;  /* a bit for each that has had the high part of an address */
	uint8_t conditional_left; /* in a Thumb IT block */
};

/* False if `arch` is NULL. */
bool instruction_reader_start(struct instruction_reader *reader, const struct arch *arch,
			      const struct code_source *source);

/* The code at `address` is not reached from what precedes it, so it may be of the other set. */
void instruction_reader_restart(struct instruction_reader *reader, struct bytes code,
				uint64_t address);

/* Reads the instruction that starts `code`. Its length is at least 1, whatever the bytes are. */
void instruction_reader_next(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out);

/* For a target's read(): fills in the step by arch/code.h. False if that knows no such code. */
bool instruction_reader_decode(struct instruction_reader *reader, struct bytes code,
			       uint64_t address, struct read_instruction *out);

/*
 * A hash of an instruction that was just read from `code`, without the addresses in it that tend to
 * change when a program is linked again. `is_local` says that its target is in its own function.
 */
uint64_t instruction_reader_shape(struct instruction_reader *reader, struct bytes code,
				  const struct code_step *step, bool is_local);

#endif
