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

	*step = (struct code_step){ .address = address, .base = ARCH_NO_REGISTER };
#define ARCHITECTURE(name)                                                                         \
	if (code_decode_##name && arch == &arch_##name)                                            \
		code_decode_##name(&code, context, step);
#include "arch/table.def"
#undef ARCHITECTURE
	step->length = (uint8_t)(size - code.left);
	if (cursor_overran(&code) || !step->length)
		step->flow = CODE_UNKNOWN;
	if (step->flow != CODE_PLAIN && !step->conditional)
		*context = (struct code_context){ 0 };
}
