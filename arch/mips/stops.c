#include "arch/stops.h"

const struct stop_abi stop_abi_mips = {
	.size = 45,
	.pc = 40,
	.sp = 35,
	.number = 8,
	.result = 8,
	.arguments = { 10, 11, 12, 13 }, /* the others are on the stack */
	.error_flag = 13,
	.instructions = { { 0x0000000c, 4 } }, /* syscall; MIPS16 has no such instruction */
};
