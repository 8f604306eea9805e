#include <capstone/capstone.h>

#include "host/isa/arm/private.h"
#include "host/isa/stub.h"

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
	/* uClibc: ldr r0, [sp, #4], then mov lr, pc; ldr pc, [sp] or ldr r1, [sp]; bl */
	{ LANDMARK_CODE("\x04\0\x9d\xe5\x0f\xe0\xa0\xe1\0\xf0\x9d\xe5"),
	  .kind = LANDMARK_THREAD_START },
	{ LANDMARK_CODE("\x01\x98\0\x99\0\xf0\x03\xf8"), .kind = LANDMARK_THREAD_START },
	/* libgcc's __gnu_thumb1_case_*: add lr, r1 or mov lr, r0; pop; and the return */
	{ LANDMARK_CODE("\x8e\x44\x02\xbc\x70\x47"), .kind = LANDMARK_CASE_RETURN },
	{ LANDMARK_CODE("\x8e\x44\x03\xbc\x70\x47"), .kind = LANDMARK_CASE_RETURN },
	{ LANDMARK_CODE("\x86\x46\x03\xbc\xf7\x46"), .kind = LANDMARK_CASE_RETURN },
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

/* Only gcc's -mapcs-frame lays frames out like this. */
static const struct frame_record kernel_record = { R11, .previous = -3, .return_address = -1 };

/*
 * Before ARMv6K, atomic operations and the thread pointer come from the kernel's helpers. Only that
 * for 64 bits has a frame, in one of two forms. The kernel hides its returns from a signal at a
 * random place of another page; C libraries bring their own.
 */
static const struct kernel_routine kernel_routines[] = {
	{ "[vectors]", 0xf60, 0xf64, .is_certain = true },
	{ "[vectors]", 0xf64, 0xfa0, .pops = 0x7 << R4 | 1 << PC },
	{ "[vectors]", 0xf64, 0xfa0, .pops = 0xf << R4 },
	{ "[vectors]", 0xfa0, 0x1000, .is_certain = true },
	{ "[sigpage]", 0, 0x1000, .context = 32 },
	{ "[sigpage]", 0, 0x1000, .context = 160 },
};

static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 15) * 2;

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* [bx pc; nop;] add ip, pc, #A; add ip, ip, #B...; ldr pc, [ip, #C]! */
static size_t decode_stub(struct stub *stub)
{
	size_t length = stub_skip_if(stub, "\x78\x47", 2, 4) ? 4 : 0;
	uint32_t instruction = cursor_u32(&stub->code);
	uint32_t slot = (uint32_t)(stub->address + length + 8);

	if (instruction >> 12 != 0xe28fc)
		return 0;
	do {
		slot += arm_immediate(instruction);
		length += 4;
		instruction = cursor_u32(&stub->code);
	} while (instruction >> 12 == 0xe28cc);
	stub->slot = slot + (instruction & 0xfff);
	return instruction >> 12 == 0xe5bcf ? length + 4 : 0;
}

const struct unwind_target unwind_arm = {
	.word_size = 4,
	.pc = PC,
	.sp = SP,
	.frame_pointer = R11,
	.link = LR,
	.preserved = 0xff << R4 | 1 << SP,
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
	.capstone = { CAPSTONE(CS_ARCH_ARM, CS_MODE_ARM, CS_MODE_V8),
		      CAPSTONE(CS_ARCH_ARM, CS_MODE_THUMB, CS_MODE_V8) },
	.execute = arm_execute,
	.decode_stub = decode_stub,
	.stub_alignment = 4,
	.kernel_record = &kernel_record,
	.kernel_routines = kernel_routines,
	.kernel_routine_count = COUNT_OF(kernel_routines),
	.silent_page = { "[vectors]", "[sigpage]", 0xffff0000, 4 * KIB },
	.trapped_push = 8 * sizeof(double),
	.isa_bit = 1,
	.compact_frame_pointer = R7,
	.branch_reach = 2000,
	.looks_compact = arm_looks_like_thumb,
	.has_predication = true,
	.ends_function = arm_ends_function,
	.read = arm_read,
	.restart = arm_restart,
	.has_inline_tables = true,
};
