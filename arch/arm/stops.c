#include "arch/stops.h"

const struct stop_abi stop_abi_arm = {
	.size = 18,
	.pc = 15,
	.sp = 13,
	.number = 7,
	.result = 0,
	.saved = 17, /* ORIG_r0 */
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.frame_slots = 16,
	.mode = 16, /* cpsr */
	.mode_bits = 0x20,
	.true_number_since = 5 << 16 | 15 << 8,
	.instructions = { { 0xef000000, 4 }, { 0xdf00, 2 } }, /* svc #0, in ARM and Thumb code */
};
