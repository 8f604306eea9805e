#include "host/unwind/targets/target.h"

enum {
	X19 = 19,
	FP = 29,
	LR,
	SP,
	PC
};

static const struct landmark landmarks[] = {
	/* mov x8, #139; svc #0 */
	{ LANDMARK_CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), .context = 312 },
	/* mov x8, #93; svc #0 */
	{ LANDMARK_CODE("\xa8\x0b\x80\xd2\x01\0\0\xd4"), .kind = LANDMARK_THREAD_EXIT },
};

static const uint8_t context[] = {
	0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC,
};

static const struct frame_record records[] = {
	{ .pointer = FP, .previous = 0, .return_address = 1, .end = 2, .floats = true },
};

static const uint8_t address_widths[] = { 47, 42, 39, 36, 0 };

const struct unwind_target unwind_aarch64 = {
	.name = "aarch64",
	.word_size = 8,
	.pc = PC,
	.sp = SP,
	.frame_pointer = FP,
	.link = LR,
	.preserved = 0x7ffULL << X19 | 1ULL << SP,
	.address_widths = address_widths,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.context = context,
	.context_count = COUNT_OF(context),
	.records = records,
	.record_count = COUNT_OF(records),
	.code_alignment = 4,
	.longest_call = 4,
	.usual_call = 4,
};
