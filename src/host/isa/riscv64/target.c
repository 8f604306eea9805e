#include <capstone/capstone.h>

#include "host/isa/reader.h"
#include "host/isa/riscv64/private.h"
#include "host/isa/stub.h"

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

static enum frame_effect effect_of(uint32_t word, const struct code_step *step)
{
	if (step->length == 2 ? (uint16_t)word <= 1 : word == 0x13)
		return EFFECT_PADDING;
	if (step->length == 2 && step->frees_frame) /* C.ADDI SP, of either sign */
		return code_bits(word, 12, 1) ? EFFECT_ENTERS : EFFECT_CLOSES;
	if ((word & 0xfffff) == 0x10113) /* ADDI SP, SP, N */
		return word >> 31 ? EFFECT_ENTERS : EFFECT_CLOSES;
	return EFFECT_NONE;
}

static void read_instruction(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out)
{
	if (instruction_reader_decode(reader, code, address, out))
		out->effect = effect_of(out->word, &out->step);
}

/* AUIPC, and an ADDI, a load or a store that goes on from its result. */
static uint32_t without_address(uint32_t word, uint32_t *page_registers)
{
	uint32_t opcode = word & 0x7f;

	if (opcode == 0x17) {
		*page_registers |= 1U << code_bits(word, 7, 5);
		return word & 0xfff;
	}
	if (!(*page_registers >> code_bits(word, 15, 5) & 1))
		return word;
	if ((opcode & ~4U) == 0x23)
		return word & 0x01fff07f;
	return (opcode & ~4U) == 0x03 || (word & 0x707f) == 0x13 ? word & 0xfffff : word;
}

/* auipc t3, HIGH; ld t3, LOW(t3); jalr t1, t3; nop */
static size_t decode_stub(struct stub *stub)
{
	uint32_t high = cursor_u32(&stub->code), load = cursor_u32(&stub->code);

	if ((high & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
		return 0;
	stub->slot = stub->address + (uint64_t)sign_extend(high & 0xfffff000, 32) +
		     (uint64_t)sign_extend(load >> 20, 12);
	return 16;
}

const struct unwind_target unwind_riscv64 = {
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
	.chains_start_with_link = true,
#if CS_API_MAJOR >= 5 /* a distribution's may be older */
	.capstone = { CAPSTONE(CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCVC) },
#endif
	.execute = riscv_execute,
	.decode_stub = decode_stub,
	.stub_alignment = 16,
	.read = read_instruction,
	.without_address = without_address,
};
