#include <capstone/capstone.h>

#include "host/isa/x86/private.h"

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	IP
};

static const struct landmark landmarks[] = {
	/* pop %eax; mov $119, %eax; int $0x80 */
	{ LANDMARK_CODE("\x58\xb8\x77\0\0\0\xcd\x80"), .context = 20, .popped = 4 },
	/* mov $173, %eax; int $0x80 */
	{ LANDMARK_CODE("\xb8\xad\0\0\0\xcd\x80"), .context = 176 },
	/* mov %eax, %ebx; xor %eax, %eax; inc %eax; int $0x80 */
	{ LANDMARK_CODE("\x89\xc3\x31\xc0\x40\xcd\x80"), .kind = LANDMARK_THREAD_EXIT },
	/* mov %eax, %ebx; mov $1, %eax; int $0x80 */
	{ LANDMARK_CODE("\x89\xc3\xb8\x01\0\0\0\xcd\x80"), .kind = LANDMARK_THREAD_EXIT },
};

static const uint8_t context[] = { DI, SI, BP, SP, BX, DX, CX, AX, NO_REGISTER, NO_REGISTER, IP };

static const struct frame_record records[] = {
	{ .pointer = BP, .previous = 0, .return_address = 1, .end = 2 },
};

const struct unwind_target unwind_x86 = {
	.word_size = 4,
	.pc = IP,
	.sp = SP,
	.frame_pointer = BP,
	.link = NO_REGISTER,
	.preserved = 1 << BX | 1 << SP | 1 << BP | 1 << SI | 1 << DI,
	.unsaved_by_kernel = 1 << BX | 1 << BP,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.context = context,
	.context_count = COUNT_OF(context),
	.records = records,
	.record_count = COUNT_OF(records),
	.code_alignment = 1,
	.longest_call = 7,
	.usual_call = 5,
	.capstone = { CAPSTONE(CS_ARCH_X86, CS_MODE_32) },
	.execute = x86_execute,
	.decode_stub = x86_decode_stub,
	.stub_alignment = 8,
	.read = x86_read,
};
