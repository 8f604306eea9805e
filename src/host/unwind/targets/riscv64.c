#include "host/unwind/targets/target.h"

enum {
	RA = 1,
	SP,
	S0 = 8,
	S1,
	S2 = 18,
	PC = 32
};

static const struct landmark landmarks[] = {
	/* li a7, 139; ecall */
	{ LANDMARK_CODE("\x93\x08\xb0\x08\x73\0\0\0"), .context = 304 },
	/* li a7, 93; ecall */
	{ LANDMARK_CODE("\x93\x08\xd0\x05\x73\0\0\0"), .kind = LANDMARK_THREAD_EXIT },
};

static const uint8_t context[] = {
	PC, RA, SP, 3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15,
	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

/* The ABI's frame layout, and that of JITs which keep one layout on all architectures. */
static const struct frame_record records[] = {
	{ .pointer = S0, .previous = -2, .return_address = -1, .end = 0 },
	{ .pointer = S0, .previous = 0, .return_address = 1, .end = 2 },
};

const struct unwind_target unwind_riscv64 = {
	.name = "riscv64",
	.word_size = 8,
	.pc = PC,
	.sp = SP,
	.frame_pointer = S0,
	.link = RA,
	.preserved = 1 << SP | 1 << S0 | 1 << S1 | 0x3ff << S2,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.context = context,
	.context_count = COUNT_OF(context),
	.records = records,
	.record_count = COUNT_OF(records),
	.code_alignment = 2,
	.longest_call = 8,
	.usual_call = 8,
};
