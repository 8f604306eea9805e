/* What x86 and x86_64 have in common. These are hooks of struct unwind_target. */
#ifndef HOST_ISA_X86_PRIVATE_H
#define HOST_ISA_X86_PRIVATE_H

#include "host/isa/machine.h"
#include "host/isa/reader.h"
#include "host/isa/stub.h"

void x86_execute(struct machine *machine, const uint8_t *code, struct instruction *out);
void x86_read(struct instruction_reader *reader, struct bytes code, uint64_t address,
	      struct read_instruction *out);
size_t x86_decode_stub(struct stub *stub);
size_t x86_64_decode_stub(struct stub *stub);

#endif
