/* Decodes one instruction of any target, and runs it on a symbolic machine. */
#ifndef HOST_UNWIND_INSTRUCTIONS_EXECUTE_H
#define HOST_UNWIND_INSTRUCTIONS_EXECUTE_H

#include "host/unwind/instructions/machine.h"

/*
 * Runs the instruction at the start of `code`, which has LONGEST_INSTRUCTION bytes, padded with
 * zeros. `out` comes with its address set. On a target without a decoder, the flow is FLOW_STOP.
 */
void execute_instruction(struct machine *machine, const uint8_t *code, struct instruction *out);

/* The same for each instruction set. */
void execute_x86(struct machine *machine, const uint8_t *code, struct instruction *out);
void execute_aarch64(struct machine *machine, const uint8_t *code, struct instruction *out);
void execute_arm(struct machine *machine, const uint8_t *code, struct instruction *out);
void execute_thumb(struct machine *machine, const uint8_t *code, struct instruction *out);
void execute_riscv(struct machine *machine, const uint8_t *code, struct instruction *out);

#endif
