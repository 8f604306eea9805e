/* x86 and x86_64: what instructions say about the ends of functions, and PLT stubs. */
#include "host/isa/x86/private.h"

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

void x86_read(struct instruction_reader *reader, struct bytes code, uint64_t address,
	      struct read_instruction *out)
{
	if (instruction_reader_decode(reader, code, address, out))
		out->effect = (reader->target->word_size == 8 ? x86_64_effect : x86_effect)(
			out->word, code.data, &out->step);
}

static size_t decode_any_x86(struct stub *stub, bool wide)
{
	struct cursor *code = &stub->code;
	size_t size = code->left;

	stub_skip_if(stub, "\xf3\x0f\x1e", 3, 4);  /* endbr */
	if (!stub_skip_if(stub, "\x41\xbb", 2, 6)) /* mold: mov $index, %r11d */
		stub_skip_if(stub, "\xb9", 1, 5);  /* mold: mov $index, %ecx */
	stub_skip_if(stub, "\xf2", 1, 1);	   /* bnd */

	uint16_t jump = cursor_u16(code);
	uint64_t operand = (uint64_t)sign_extend(cursor_u32(code), 32);
	size_t length = size - code->left;

	if (jump == 0x25ff)
		stub->slot = wide ? stub->address + length + operand : (uint32_t)operand;
	else if (jump == 0xa3ff && !wide)
		stub->slot = stub->table + operand;
	else
		return 0;
	/* A lazy stub goes on to push its index. */
	return stub_skip_if(stub, "\x68", 1, 5) ? 16 : align_up(length, 8);
}

size_t x86_64_decode_stub(struct stub *stub)
{
	return decode_any_x86(stub, true);
}

size_t x86_decode_stub(struct stub *stub)
{
	return decode_any_x86(stub, false);
}
