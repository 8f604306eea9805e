/* Codes registers. Few of them pass a sieve, and which do follows from the program counter. */
#ifndef FORMAT_CODEC_LEAN_REGISTER_CODER_H
#define FORMAT_CODEC_LEAN_REGISTER_CODER_H

#include "format/codec/lean/lean_model.h"

uint64_t code_pc(struct lean_model *model, uint32_t context, uint64_t pc);

/*
 * Codes all but the program counter and the stack pointer, which both sides know. When decoding,
 * `out` is room for 64 values, and the sample gets all its registers there.
 */
void code_registers(struct lean_model *model, const struct lean_event *event, struct sample *sample,
		    uint64_t pc, uint64_t sp, uint64_t *out);

#endif
