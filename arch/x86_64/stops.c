#include "arch/stops.h"

const struct stop_abi stop_abi_x86_64 = {
	.size = 27,
	.pc = 16,
	.sp = 19,
	.number = 10,
	.result = 10,
	.saved = 15,
	.arguments = { 14, 13, 12, 7, 9, 8 },
	.instruction_size = 2,
	.instruction = 0x050f, /* syscall */
};
