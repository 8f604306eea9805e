#ifndef HOST_ISA_RISCV64_PRIVATE_H
#define HOST_ISA_RISCV64_PRIVATE_H

#include "host/isa/machine.h"

void riscv_execute(struct machine *machine, const uint8_t *code, struct instruction *out);

#endif
