/* Spells instructions as an assembler would, with capstone. */
#ifndef HOST_ISA_DISASSEMBLER_H
#define HOST_ISA_DISASSEMBLER_H

#include "host/isa/target.h"

struct disassembler;

/* NULL where capstone lacks the instruction set. */
struct disassembler *disassembler_open(const struct unwind_target *target, bool is_compact);
void disassembler_close(struct disassembler *disassembler);

struct spelled_instruction {
	size_t length;
	char text[200];
};

/*
 * Spells the instruction that starts `code`; false if capstone does not know it. `goes_to` is where
 * it calls or jumps, or 0. Give a function's instructions in order: Thumb's IT changes those after
 * it.
 */
bool disassembler_spell(struct disassembler *disassembler, struct bytes code, uint64_t address,
			uint64_t goes_to, struct spelled_instruction *out);

#endif
