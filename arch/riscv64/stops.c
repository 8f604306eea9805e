#include "arch/stops.h"

const struct stop_abi stop_abi_riscv64 = {
	.size = 32,
	.pc = 0,
	.sp = 2,
	.number = 17,
	.result = 10,
	.saved = ARCH_NO_REGISTER,
	.arguments = { 10, 11, 12, 13, 14, 15 },
	.instruction_size = 4,
	.instruction = 0x73, /* ecall */
};
