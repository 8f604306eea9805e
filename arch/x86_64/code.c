/* The decoder is that of x86, which every build for x86_64 has. */
#include "arch/x86/instruction.h"

code_decoder code_decode_x86_64;

void code_decode_x86_64(struct cursor *in, struct code_context *context, struct code_step *step)
{
	x86_describe(in, true, context, step);
}
