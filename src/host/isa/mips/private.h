/* What MIPS32 and MIPS16 code have in common. */
#ifndef HOST_ISA_MIPS_PRIVATE_H
#define HOST_ISA_MIPS_PRIVATE_H

#include "host/isa/machine.h"

enum {
	MIPS_ZERO,
	MIPS_V0 = 2,
	MIPS_A3 = 7,
	MIPS_T7 = 15,
	MIPS_S0,
	MIPS_S1,
	MIPS_S2,
	MIPS_T9 = 25,
	MIPS_GP = 28,
	MIPS_SP,
	MIPS_S8,
	MIPS_RA,
	MIPS_PC /* DWARF has no number for it. This one is f0's, which no call preserves. */
};

#define MIPS_JALR_T9 0x0320f809
#define MIPS_JR_T9 0x03200008
#define MIPS16_NOP 0x6500

/* Whether a word copies one register to another, by ADDU or OR with zero. */
static inline bool mips_is_move(uint32_t word, unsigned to, unsigned from)
{
	return (word | 4) == (from << 21 | to << 11 | 0x25);
}

/* J and JAL stay within the 256 MB that hold their delay slot. */
static inline uint64_t mips_region_target(uint64_t address, uint32_t index)
{
	return ((address + 4) & 0xf0000000) | index << 2;
}

/* False for most words that are data or MIPS16 code. */
bool mips32_is_valid(uint32_t word);

/* Whether position-independent code computes gp here, as it does only at a function's start. */
bool mips32_is_entry(const struct code_source *source, uint64_t address);
bool mips16_is_entry(const struct code_source *source, uint64_t address);

/* Whether MIPS16 code before an aligned address loads the word there. */
bool mips16_is_literal(const struct code_source *source, uint64_t address);

/* These are like execute() of struct unwind_target. */
void mips32_execute(struct machine *machine, const uint8_t *code, struct instruction *out);
void mips16_execute(struct machine *machine, const uint8_t *code, struct instruction *out);

#endif
