#ifndef HOST_ISA_AARCH64_PRIVATE_H
#define HOST_ISA_AARCH64_PRIVATE_H

#include "host/isa/machine.h"

void aarch64_execute(struct machine *machine, const uint8_t *code, struct instruction *out);

#endif
