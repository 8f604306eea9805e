/* Reads instructions one after another, for what they say about the ends of functions. */
#ifndef HOST_MODULE_BOUNDS_INSTRUCTION_READER_H
#define HOST_MODULE_BOUNDS_INSTRUCTION_READER_H

#include "arch/code.h"

enum frame_effect {
	EFFECT_NONE,
	EFFECT_PADDING, /* it does nothing, and may fill the room between two functions */
	EFFECT_OPENS,	/* it grows the stack as a prologue does */
	EFFECT_ENTERS,	/* the same, in a way that nothing but a prologue does */
	EFFECT_CLOSES,	/* it shrinks the stack as an epilogue does */
};

struct read_instruction {
	struct code_step step; /* a target has no Thumb bit */
	enum frame_effect effect;
	uint8_t entry_size; /* of the table that follows Thumb's TBB or TBH; else 0 */
};

struct instruction_reader {
	const struct arch *arch;
	const struct instruction_set *set;
	struct code_context context;
	uint8_t unit; /* instructions start at multiples of this */
	bool has_thumb;
	bool in_thumb;
	uint32_t page_registers;  /* a bit for each that has had the high part of an address */
	uint8_t conditional_left; /* in a Thumb IT block */
};

/* False for an architecture whose code it cannot read. `arch` may be NULL. */
bool instruction_reader_start(struct instruction_reader *reader, const struct arch *arch);

/* The code at `address` is not reached from what precedes it, so ARM may change to or from Thumb.
 */
void instruction_reader_restart(struct instruction_reader *reader, struct bytes code,
				uint64_t address);

/* Reads the instruction that starts `code`. Its length is at least 1, whatever the bytes are. */
void instruction_reader_next(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out);

/*
 * A hash of an instruction that was just read from `code`, without the addresses in it that tend to
 * change when a program is linked again. `is_local` says that its target is in its own function.
 */
uint64_t instruction_reader_shape(struct instruction_reader *reader, struct bytes code,
				  const struct code_step *step, bool is_local);

#endif
