#include "arch/stops.h"

const struct stop_abi stop_abi_x86_64 = {
	.size = 27,
	.pc = 16,
	.sp = 19,
	.number = 10,
	.result = 10,
	.saved = 15, /* orig_rax */
	.arguments = { 14, 13, 12, 7, 9, 8 },
	.instructions = { { 0x050f, 2 } }, /* syscall */
};
