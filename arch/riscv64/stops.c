#include "arch/stops.h"

const struct stop_abi stop_abi_riscv64 = {
	.size = 32,
	.pc = 0,
	.sp = 2,
	.number = 17,
	.result = 10,
	.arguments = { 10, 11, 12, 13, 14, 15 },
	.frame_slots = 32,
	.instructions = { { 0x73, 4 } }, /* ecall */
};
