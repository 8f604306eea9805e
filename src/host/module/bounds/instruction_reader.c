#include "host/module/bounds/instruction_reader.h"

#include <elf.h>

#include "base/map.h"
#include "host/module/bounds/thumb_reader.h"

#define WORDS_TO_JUDGE 8

/* `word` has the four bytes at the instruction. */
typedef enum frame_effect effect_finder(uint32_t word, const uint8_t *code, struct code_step *step);

static bool is_x86_padding(uint32_t word, const uint8_t *code, struct code_step *step)
{
	size_t at = 0, length = step->length;

	if (!code[0]) {
		step->length = 1;
		return true;
	}
	while (at + 1 < length && (code[at] == 0x66 || code[at] == 0x2e))
		at++;
	return code[at] == 0x90 || code[at] == 0xcc ||
	       (at + 1 < length && code[at] == 0x0f && code[at + 1] == 0x1f) ||
	       (word & 0xfffff0ff) == 0x909000eb; /* a jump over the rest of it */
}

static enum frame_effect x86_64_effect(uint32_t word, const uint8_t *code, struct code_step *step)
{
	uint32_t arithmetic = word & 0xfffdff; /* with an immediate of either size */

	if (is_x86_padding(word, code, step))
		return EFFECT_PADDING;
	if (word == 0xe5894855) /* push %rbp; mov %rsp, %rbp */
		return EFFECT_ENTERS;
	if (code[0] == 0x53 || code[0] == 0x55 || (word & 0xfcff) == 0x5441 ||
	    arithmetic == 0xec8148)
		return EFFECT_OPENS;
	if (code[0] >> 3 == 0x58 >> 3 || (word & 0xf8ff) == 0x5841 || code[0] == 0xc9 ||
	    arithmetic == 0xc48148)
		return EFFECT_CLOSES;
	return EFFECT_NONE;
}

/* Arguments go on the stack, so most changes of the stack pointer say nothing. */
static enum frame_effect x86_effect(uint32_t word, const uint8_t *code, struct code_step *step)
{
	static const char fillers[][8] = { "\x8d\x76", "\x8d\x74\x26", "\x8d\xb6", "\x8d\xb4\x26",
					   "\x8d\xbc\x27" }; /* LEA of a register plus 0 */
	size_t prefix = code[0] == 0x2e;
	bool may_fill =
		step->length > 2 && step->length <= sizeof(*fillers) && code[prefix] == 0x8d;

	for (size_t i = 0; may_fill && i < COUNT_OF(fillers); i++) {
		if (memcmp(code + prefix, fillers[i], step->length - prefix) == 0)
			return EFFECT_PADDING;
	}
	if (is_x86_padding(word, code, step))
		return EFFECT_PADDING;
	if ((word & 0xffffff) == 0xe58955) /* push %ebp; mov %esp, %ebp */
		return EFFECT_ENTERS;
	if (code[0] == 0x53 || (code[0] >= 0x55 && code[0] <= 0x57))
		return EFFECT_OPENS;
	return code[0] == 0x5b || (code[0] >= 0x5d && code[0] <= 0x5f) || code[0] == 0xc9
		       ? EFFECT_CLOSES
		       : EFFECT_NONE;
}

static enum frame_effect aarch64_effect(uint32_t word, const uint8_t *code, struct code_step *step)
{
	(void)code;
	(void)step;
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

static enum frame_effect arm_effect(uint32_t word, const uint8_t *code, struct code_step *step)
{
	(void)code;
	step->target &= ~1UL;
	if (!word || word == 0xe320f000 || word == 0xe1a00000)
		return EFFECT_PADDING;
	if ((word & 0xffff4000) == 0xe92d4000 || word == 0xe52de004) /* PUSH with LR */
		return EFFECT_ENTERS;
	/* PUSH, in its two forms; SUB SP, SP, N */
	if (word >> 16 == 0xe92d || word >> 16 == 0xe52d || word >> 12 == 0xe24dd)
		return EFFECT_OPENS;
	if (word >> 16 == 0xe8bd || word >> 16 == 0xe49d || word >> 12 == 0xe28dd)
		return EFFECT_CLOSES;
	return EFFECT_NONE;
}

static enum frame_effect riscv_effect(uint32_t word, const uint8_t *code, struct code_step *step)
{
	(void)code;
	if (step->length == 2 ? (uint16_t)word <= 1 : word == 0x13)
		return EFFECT_PADDING;
	if (step->length == 2 && step->frees_frame) /* C.ADDI SP, of either sign */
		return code_bits(word, 12, 1) ? EFFECT_ENTERS : EFFECT_CLOSES;
	if ((word & 0xfffff) == 0x10113) /* ADDI SP, SP, N */
		return word >> 31 ? EFFECT_ENTERS : EFFECT_CLOSES;
	return EFFECT_NONE;
}

/* Gives an instruction without the part of an address that it has, where two make up one. */
typedef uint32_t address_remover(uint32_t word, uint32_t *page_registers);

/* ADRP, and an ADD, a load or a store that goes on from its result. */
static uint32_t aarch64_without_address(uint32_t word, uint32_t *page_registers)
{
	if ((word & 0x9f000000) == 0x90000000) {
		*page_registers |= 1U << code_bits(word, 0, 5);
		return word & 0x9f00001f;
	}

	bool has_offset = (word & 0xffc00000) == 0x91000000 || (word & 0x3b000000) == 0x39000000;

	return has_offset && *page_registers >> code_bits(word, 5, 5) & 1 ? word & 0xffc003ff
									  : word;
}

/* The same with AUIPC. */
static uint32_t riscv_without_address(uint32_t word, uint32_t *page_registers)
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

static const struct instruction_set {
	effect_finder *effect_of;
	address_remover *without_address; /* or NULL */
	uint16_t machine;
	uint8_t unit;
} instruction_sets[] = {
	{ x86_64_effect, NULL, EM_X86_64, 1 },
	{ x86_effect, NULL, EM_386, 1 },
	{ aarch64_effect, aarch64_without_address, EM_AARCH64, 4 },
	{ arm_effect, NULL, EM_ARM, 2 },
	{ riscv_effect, riscv_without_address, EM_RISCV, 2 },
};

bool instruction_reader_start(struct instruction_reader *reader, const struct arch *arch)
{
	for (size_t i = 0; arch && i < COUNT_OF(instruction_sets); i++) {
		const struct instruction_set *set = &instruction_sets[i];

		if (set->machine != arch->elf_machine)
			continue;
		*reader = (struct instruction_reader){ .arch = arch,
						       .set = set,
						       .unit = set->unit,
						       .has_thumb = set->machine == EM_ARM,
						       .in_thumb = set->machine == EM_ARM };
		return true;
	}
	return false;
}

/* BX LR, POP with PC, or a near B: a literal pool or Thumb code may follow. */
static bool is_arm_end(uint32_t word)
{
	return word == 0xe12fff1e || (word & 0xffff8000) == 0xe8bd8000 || word == 0xe49df004 ||
	       (word + 0x8000) >> 16 == 0xea00 || word >> 16 == 0xeaff;
}

/*
 * Most ARM instructions have the condition "always" in their top four bits, and few words of Thumb
 * code do. In doubt the instruction set stays as it is.
 */
void instruction_reader_restart(struct instruction_reader *reader, struct bytes code,
				uint64_t address)
{
	struct cursor in = cursor_over(code.data, code.size);
	unsigned words = 0, arm_words = 0;

	if (!reader->has_thumb)
		return;
	for (uint32_t word = 0; words < WORDS_TO_JUDGE && in.left && !is_arm_end(word); words++) {
		word = cursor_u32(&in);
		arm_words += word >> 28 == 0xe ||
			     (!reader->in_thumb && (!word || word >> 25 == 0xf2 >> 1 ||
						    word >> 24 == 0xf4)); /* padding, NEON */
	}
	reader->in_thumb = address % 4 ||
			   (reader->in_thumb ? 4 * arm_words < 3 * words : 4 * arm_words <= words);
	reader->conditional_left = 0;
}

void instruction_reader_next(struct instruction_reader *reader, struct bytes code, uint64_t address,
			     struct read_instruction *out)
{
	struct cursor in = cursor_over(code.data, code.size);
	uint32_t word = 0;

	memcpy(&word, code.data, min_size(code.size, sizeof(word)));
	out->entry_size = 0;
	if (reader->in_thumb) {
		thumb_read(reader, word, (unsigned long)address, out);
		return;
	}
	code_decode(reader->arch, in, (unsigned long)address, &reader->context, &out->step);
	if (out->step.flow == CODE_UNKNOWN) {
		out->step = (struct code_step){ .address = (unsigned long)address,
						.length = reader->unit };
		out->effect = EFFECT_NONE;
		return;
	}
	out->effect = reader->set->effect_of(word, code.data, &out->step);
}

uint64_t instruction_reader_shape(struct instruction_reader *reader, struct bytes code,
				  const struct code_step *step, bool is_local)
{
	size_t length = min_size(step->length, code.size);
	uint32_t word;

	if (step->target && !is_local)
		return hash_u64(step->flow + 16U * step->conditional);
	/* On x86 the opcode and the registers come before the address. */
	if ((step->data || step->table) && reader->unit == 1)
		return hash_bytes(code.data, min_size(length - min_size(length, 4), 3));
	if (length != sizeof(word) || !reader->set->without_address)
		return hash_bytes(code.data, length);
	memcpy(&word, code.data, sizeof(word));
	return hash_u64(reader->set->without_address(word, &reader->page_registers));
}
