#include "arch/stops.h"

#include <elf.h>

const struct stop_abi stop_abi_aarch64 = {
	.size = 34,
	.pc = 32,
	.sp = 31,
	.number = 8,
	.result = 0,
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.frame_slots = 33,
	.number_set = NT_ARM_SYSTEM_CALL,
	.instructions = { { 0xd4000001, 4 } }, /* svc #0 */
};
