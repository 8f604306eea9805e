/* What a tracer must know to undo the effect of a stop on a thread's system call. */
#ifndef ARCH_STOPS_H
#define ARCH_STOPS_H

#include "arch/arch.h"

#define STOP_ARGUMENTS 6

/* A slot is a word of the register set NT_PRSTATUS. */
struct stop_abi {
	uint8_t size; /* of that set, in words */
	uint8_t pc;
	uint8_t sp;
	uint8_t number; /* where a program puts the number of a call */
	uint8_t result;
	/* Where the kernel saves what the result overwrites, or ARCH_NO_REGISTER. */
	uint8_t saved;
	uint8_t arguments[STOP_ARGUMENTS];
	uint8_t instruction_size;
	uint32_t instruction; /* that makes a call */
};

/* Each arch/A/stops.c defines one. */
#define ARCHITECTURE(name) extern const struct stop_abi stop_abi_##name;
#include "arch/table.def"
#undef ARCHITECTURE

/* Each arch/A/native defines these. The second is NULL without a partner. */
extern const struct stop_abi *const stop_abi_native;
extern const struct stop_abi *const stop_abi_partner;

#endif
