#include <capstone/capstone.h>

#include "host/isa/x86/private.h"

enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	IP
};

#define BX_AND_R12_TO_R15 (1 << BX | 0xf << R12)

static const struct landmark landmarks[] = {
	/* mov $15, %rax or %eax; syscall */
	{ LANDMARK_CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .context = 40 },
	{ LANDMARK_CODE("\xb8\x0f\0\0\0\x0f\x05"), .context = 40 },
	/* mov %eax, %edi; xor %eax, %eax; mov $60, %al; syscall */
	{ LANDMARK_CODE("\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"), .kind = LANDMARK_THREAD_EXIT },
	/* mov %rax, %rdi; mov $60, %eax; syscall */
	{ LANDMARK_CODE("\x48\x89\xc7\xb8\x3c\0\0\0\x0f\x05"), .kind = LANDMARK_THREAD_EXIT },
};

static const uint8_t context[] = {
	R8, R9, R10, R11, R12, R13, R14, R15, DI, SI, BP, BX, DX, AX, CX, SP, IP,
};

static const struct frame_record records[] = {
	{ .pointer = BP, .previous = 0, .return_address = 1, .end = 2 },
};

const struct unwind_target unwind_x86_64 = {
	.word_size = 8,
	.pc = IP,
	.sp = SP,
	.frame_pointer = BP,
	.link = NO_REGISTER,
	.preserved = BX_AND_R12_TO_R15 | 1 << BP | 1 << SP,
	.unsaved_by_kernel = BX_AND_R12_TO_R15 | 1 << BP,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.context = context,
	.context_count = COUNT_OF(context),
	.records = records,
	.record_count = COUNT_OF(records),
	.code_alignment = 1,
	.longest_call = 8,
	.usual_call = 5,
	.capstone = { CAPSTONE(CS_ARCH_X86, CS_MODE_64) },
	.execute = x86_execute,
	.decode_stub = x86_64_decode_stub,
	.stub_alignment = 8,
	.read = x86_read,
};
