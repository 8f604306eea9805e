#include <capstone/capstone.h>

#include "host/isa/aarch64/private.h"
#include "host/isa/reader.h"
#include "host/isa/stub.h"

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

static enum frame_effect effect_of(uint32_t word)
{
	if (!word || word == 0xd503201f)
		return EFFECT_PADDING;
	/* PACIASP or PACIBSP; STP X29, X30 on the stack */
	if ((word & ~0x40U) == 0xd503233f || (word & 0xff407fff) == 0xa9007bfd)
		return EFFECT_ENTERS;
	/* Any STP or STR that lowers SP; SUB SP, SP, N */
	if ((word & 0x3be003e0) == 0x29a003e0 || (word & 0xfbf00fe0) == 0xf8100fe0 ||
	    (word & 0xff8003ff) == 0xd10003ff)
		return EFFECT_OPENS;
	/* Their opposites */
	if ((word & 0x3be003e0) == 0x28c003e0 || (word & 0xfbf00fe0) == 0xf84007e0 ||
	    (word & 0xff8003ff) == 0x910003ff)
		return EFFECT_CLOSES;
	return EFFECT_NONE;
}

static void read_instruction(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out)
{
	if (instruction_reader_decode(reader, code, address, out))
		out->effect = effect_of(out->word);
}

/* ADRP, and an ADD, a load or a store that goes on from its result. */
static uint32_t without_address(uint32_t word, uint32_t *page_registers)
{
	if ((word & 0x9f000000) == 0x90000000) {
		*page_registers |= 1U << code_bits(word, 0, 5);
		return word & 0x9f00001f;
	}

	bool has_offset = (word & 0xffc00000) == 0x91000000 || (word & 0x3b000000) == 0x39000000;

	return has_offset && *page_registers >> code_bits(word, 5, 5) & 1 ? word & 0xffc003ff
									  : word;
}

/* [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16...; [autia1716;] br x17 */
static size_t decode_stub(struct stub *stub)
{
	size_t landing = stub_skip_if(stub, "\x5f\x24\x03\xd5", 4, 4) ? 4 : 0;
	uint32_t adrp = cursor_u32(&stub->code), load = cursor_u32(&stub->code);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;

	uint64_t pages = (uint64_t)sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

	stub->slot = ((stub->address + landing) & ~(uint64_t)0xfff) + (pages << 12) +
		     (uint64_t)(load >> 10 & 0xfff) * 8;
	cursor_u32(&stub->code);
	return landing + (cursor_u32(&stub->code) == 0xd503219f ? 20 : 16);
}

const struct unwind_target unwind_aarch64 = {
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
	.capstone = { CAPSTONE(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN) },
	.execute = aarch64_execute,
	.decode_stub = decode_stub,
	.stub_alignment = 4,
	.read = read_instruction,
	.without_address = without_address,
};
