#include "arch/stops.h"

const struct stop_abi stop_abi_arm = {
	.size = 18,
	.pc = 15,
	.sp = 13,
	.number = 7,
	.result = 0,
	.saved = 17,
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.instruction_size = 4,
	.instruction = 0xef000000, /* svc #0 */
};
