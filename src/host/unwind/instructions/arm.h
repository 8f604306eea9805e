/* What the ARM and Thumb instruction sets have in common. */
#ifndef HOST_UNWIND_INSTRUCTIONS_ARM_H
#define HOST_UNWIND_INSTRUCTIONS_ARM_H

#include "host/unwind/instructions/execute.h"

enum {
	ARM_IP = 12,
	ARM_SP,
	ARM_LR,
	ARM_PC
};

/* A load or store of consecutive words. */
struct arm_transfer {
	bool loads;
	unsigned base;
	int64_t offset;	 /* of the first word */
	int64_t advance; /* added to the base afterwards */
	unsigned count;
	uint8_t registers[16];
};

/* The P, U and W bits of a load or store decide what its offset means. */
void arm_set_indexing(struct arm_transfer *transfer, bool before, bool up, bool write_back,
		      uint32_t offset);
void arm_transfer(struct machine *machine, const struct arm_transfer *transfer,
		  struct instruction *out);

/* ldm, stm, and their floating-point forms, which both sets encode alike. */
void arm_transfer_multiple(struct machine *machine, uint32_t word, struct instruction *out);
void arm_transfer_floats(struct machine *machine, uint32_t word);

void arm_jump_register(struct machine *machine, unsigned through, struct instruction *out);

#endif
