/* Decoders are kept out of the descriptors, so that a build without probes links none. */
#include "arch/code.h"

#define ARCHITECTURE(name)                                                                         \
	extern const struct arch arch_##name OPTIONAL;                                             \
	OPTIONAL code_decoder code_decode_##name;
#include "arch/table.def"
#undef ARCHITECTURE

void code_decode(const struct arch *arch, struct cursor code, unsigned long address,
		 struct code_context *context, struct code_step *step)
{
	size_t size = code.left;

	code.big_endian = arch->big_endian;
	*step = (struct code_step){ .address = address, .base = ARCH_NO_REGISTER };
#define ARCHITECTURE(name)                                                                         \
	if (code_decode_##name && arch->elf_machine == arch_##name.elf_machine)                    \
		code_decode_##name(&code, context, step);
#include "arch/table.def"
#undef ARCHITECTURE
	step->length = (uint8_t)(size - code.left);
	if (cursor_overran(&code) || !step->length)
		step->flow = CODE_UNKNOWN;
	if (step->flow != CODE_PLAIN && !step->conditional)
		*context = (struct code_context){ 0 };
}

/* The one copy of each inline function, for the calls that stay calls. */
extern inline uint32_t code_bits(uint32_t word, unsigned low, unsigned width);
extern inline unsigned long code_signed(uint32_t value, unsigned width);
extern inline void code_note_write(struct code_context *context, unsigned number, bool is_sum);
extern inline void code_note_move(struct code_step *step, unsigned to, unsigned from,
				  unsigned stack, unsigned frame);
extern inline enum code_flow code_jump_by(const struct code_context *context, unsigned number);
