#include "arch/stops.h"

const struct stop_abi stop_abi_aarch64 = {
	.size = 34,
	.pc = 32,
	.sp = 31,
	.number = 8,
	.result = 0,
	.saved = ARCH_NO_REGISTER,
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.instruction_size = 4,
	.instruction = 0xd4000001, /* svc #0 */
};
