#include "host/unwind/targets/target.h"

enum {
	R4 = 4,
	R7 = 7,
	R11 = 11,
	SP = 13,
	LR,
	PC
};

static const struct landmark landmarks[] = {
	/* mov r7, #119 or #173; svc #0: as ARM code, then as narrow and as wide Thumb code */
	{ LANDMARK_CODE("\x77\x70\xa0\xe3\0\0\0\xef"), .context = 32 },
	{ LANDMARK_CODE("\xad\x70\xa0\xe3\0\0\0\xef"), .context = 160 },
	{ LANDMARK_CODE("\x77\x27\0\xdf"), .context = 32 },
	{ LANDMARK_CODE("\xad\x27\0\xdf"), .context = 160 },
	{ LANDMARK_CODE("\x4f\xf0\x77\x07\0\xdf"), .context = 32 },
	{ LANDMARK_CODE("\x4f\xf0\xad\x07\0\xdf"), .context = 160 },
	/* mov r7, #1; svc #0 */
	{ LANDMARK_CODE("\x01\x70\xa0\xe3\0\0\0\xef"), .kind = LANDMARK_THREAD_EXIT },
	{ LANDMARK_CODE("\x01\x27\0\xdf"), .kind = LANDMARK_THREAD_EXIT },
	{ LANDMARK_CODE("\x4f\xf0\x01\x07\0\xdf"), .kind = LANDMARK_THREAD_EXIT },
};

static const uint8_t context[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, SP, LR, PC };

/*
 * The frame layouts of clang and JITs in ARM code, of gcc in ARM code, and of clang in Thumb code.
 */
static const struct frame_record records[] = {
	{ .pointer = R11, .previous = 0, .return_address = 1, .end = 2 },
	{ .pointer = R11, .previous = -1, .return_address = 0, .end = 1 },
	{ .pointer = R7, .previous = 0, .return_address = 1, .end = 2 },
};

const struct unwind_target unwind_arm = {
	.name = "arm",
	.word_size = 4,
	.pc = PC,
	.sp = SP,
	.frame_pointer = R11,
	.link = LR,
	.preserved = 0xff << R4 | 1 << SP,
	.has_thumb = true,
	.has_exidx = true,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.context = context,
	.context_count = COUNT_OF(context),
	.records = records,
	.record_count = COUNT_OF(records),
	.code_alignment = 2,
	.longest_call = 4,
	.usual_call = 4,
};
