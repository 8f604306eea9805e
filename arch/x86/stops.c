#include "arch/stops.h"

const struct stop_abi stop_abi_x86 = {
	.size = 17,
	.pc = 12,
	.sp = 15,
	.number = 6,
	.result = 6,
	.saved = 11, /* orig_eax */
	.arguments = { 0, 1, 2, 3, 4, 5 },
	/* int $0x80, to which the vDSO's faster ways return too. */
	.instructions = { { 0x80cd, 2 } },
};
