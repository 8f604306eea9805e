/* What A64 instructions mean for a probe. */
#include "arch/code.h"

#define FRAME 29
#define LINK 30
#define STACK 31

code_decoder code_decode_aarch64;

/* BR, BLR and RET, and their forms with pointer authentication, which uprobes cannot simulate. */
static void describe_register_branch(uint32_t word, const struct code_context *context,
				     struct code_step *step)
{
	unsigned kind = code_bits(word, 21, 2), from = code_bits(word, 5, 5);

	step->unsteppable = code_bits(word, 11, 1);
	if (kind == 1)
		step->flow = CODE_CALL;
	else if (from == LINK || (kind == 2 && step->unsteppable))
		step->flow = CODE_RETURN;
	else
		step->flow = code_jump_by(context, from);
	if (step->flow == CODE_INDIRECT && from == 17) /* as in a PLT stub */
		step->data = context->address;
}

static bool describe_branch(uint32_t word, const struct code_context *context,
			    struct code_step *step)
{
	bool tests_bit = (word & 0x7e000000) == 0x36000000;

	if ((word & 0x7c000000) == 0x14000000) {
		step->flow = word >> 31 ? CODE_CALL : CODE_JUMP;
		step->target = step->address + 4 * code_signed(word, 26);
	} else if (tests_bit || (word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) {
		step->flow = CODE_JUMP;
		step->conditional = true;
		step->target = step->address + 4 * code_signed(word >> 5, tests_bit ? 14 : 19);
	} else if ((word & 0xfe9f0000) == 0xd61f0000) {
		describe_register_branch(word, context, step);
	} else if (word >> 24 == 0xd4 || !(word >> 16)) { /* SVC, BRK and the like; UDF */
		step->flow = (word & 0xffe0001f) == 0xd4000001 ? CODE_PLAIN : CODE_TRAP;
		step->unsteppable = true;
	} else {
		return false;
	}
	return true;
}

static bool copies_link(uint32_t word)
{
	bool is_pair = (word & 0xfe400000) == 0xa8000000;
	bool is_store = is_pair || (word & 0xfec00000) == 0xf8000000;

	if ((word & 0xffffffe0) == 0xaa1e03e0) /* MOV Xn, X30 */
		return true;
	return is_store && code_bits(word, 5, 5) != STACK &&
	       (code_bits(word, 0, 5) == LINK || (is_pair && code_bits(word, 10, 5) == LINK));
}

void code_decode_aarch64(struct cursor *in, struct code_context *context, struct code_step *step)
{
	uint32_t word = cursor_u32(in);
	unsigned to = code_bits(word, 0, 5);
	unsigned long distance = code_signed(word >> 5, 19) * 4;

	if (describe_branch(word, context, step))
		return;
	step->copies_link = copies_link(word);
	if ((word & 0xfffffc00) == 0x91000000) /* MOV to or from SP */
		code_note_move(step, to, code_bits(word, 5, 5), STACK, FRAME);
	/* Not a store, nor a system instruction. */
	step->sets_link = to == LINK && (word & 0x0a400000) != 0x08000000 && word >> 24 != 0xd5;
	if ((word & 0x3b000000) == 0x18000000) { /* a load from a literal pool */
		step->data = step->address + distance;
		step->data_size =
			(uint8_t)(word >> 30 == 2 && !(word >> 26 & 1) ? 4 : 4 << (word >> 30));
		step->unsteppable = true;
	} else if ((word & 0x9f000000) == 0x10000000) { /* ADR */
		step->data = step->address + distance + code_bits(word, 29, 2);
	} else if ((word & 0x9f00001f) == 0x90000010) { /* ADRP X16 */
		context->address =
			(step->address & ~0xfffUL) + ((distance + code_bits(word, 29, 2)) << 12);
	} else if ((word & 0xffc003ff) == 0xf9400211 && context->address) { /* LDR X17, [X16, N] */
		context->address += 8UL * code_bits(word, 10, 12);
	} else if ((word & 0x3f800000) == 0x08000000) { /* exclusive loads and stores, and CASP */
		step->unsteppable = true;
		step->locks = code_bits(word, 22, 1) && (word >> 31 || !code_bits(word, 21, 1));
		step->unlocks = !code_bits(word, 22, 1);
	} else if ((word & 0xffc07fff) == 0xa8c07bfd) { /* LDP X29, X30, [SP], N */
		step->frees_frame = true;
		step->base = STACK;
		step->offset = 8;
	} else if ((word & 0xff8003ff) == 0x910003ff) { /* ADD SP, SP, N */
		step->frees_frame = true;
	} else if ((word & 0xfff00000) == 0xd5100000) { /* MSR */
		step->unsteppable = true;
	}
	if ((word & 0x3a000000) == 0x28000000) /* LDP */
		code_note_write(context, code_bits(word, 10, 5), false);
	code_note_write(context, to, word >> 24 == 0x8b);
}
