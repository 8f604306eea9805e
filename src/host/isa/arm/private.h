/* What the ARM and Thumb instruction sets have in common. */
#ifndef HOST_ISA_ARM_PRIVATE_H
#define HOST_ISA_ARM_PRIVATE_H

#include "host/isa/machine.h"
#include "host/isa/reader.h"

#define THUMB_NOP 0x46c0 /* mov r8, r8 */
#define THUMB2_NOP 0xbf00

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

/*
 * Thumb-1 switches by calling one of libgcc's helpers, with a table after the call. This gives the
 * table if `callee` is such a helper. The call is at `address`; neither has a Thumb bit.
 */
struct case_table thumb_helper_table(const struct code_source *source, uint64_t address,
				     uint64_t callee);

void thumb_execute(struct machine *machine, const uint8_t *code, struct instruction *out);

/* arch/arm does not decode Thumb, since no probe goes there. `out` comes with its word. */
void thumb_read(struct instruction_reader *reader, unsigned long address,
		struct read_instruction *out);

/* The hooks of struct unwind_target. */
void arm_execute(struct machine *machine, const uint8_t *code, struct instruction *out);
void arm_read(struct instruction_reader *reader, struct bytes code, uint64_t address,
	      struct read_instruction *out);
void arm_restart(struct instruction_reader *reader, struct bytes code, uint64_t address);
bool arm_looks_like_thumb(const struct code_source *source, uint64_t address);
bool arm_ends_function(const struct code_source *source, uint64_t address);

#endif
