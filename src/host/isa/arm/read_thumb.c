/* What Thumb code says about the ends of functions. */
#include "host/isa/arm/private.h"

#define PIPELINE 4 /* by which the pc reads ahead */
#define LINK 14

static void go(struct code_step *step, enum code_flow flow, unsigned long distance,
	       bool conditional)
{
	step->flow = flow;
	step->target = step->address + PIPELINE + distance;
	step->conditional |= conditional;
}

static void load_literal(struct code_step *step, bool adds, unsigned long offset, uint8_t size)
{
	step->data = ((step->address + PIPELINE) & ~3UL) + (adds ? offset : -offset);
	step->data_size = size;
}

static enum frame_effect narrow_effect(uint32_t half)
{
	if (!half || half == THUMB_NOP || half == THUMB2_NOP)
		return EFFECT_PADDING;
	if (half >> 8 == 0xb5) /* PUSH with LR */
		return EFFECT_ENTERS;
	if (half >> 8 == 0xb4 || half >> 7 == 0xb080 >> 7) /* PUSH; SUB SP */
		return EFFECT_OPENS;
	return half >> 9 == 0xbc >> 1 || half >> 7 == 0xb000 >> 7 ? EFFECT_CLOSES : EFFECT_NONE;
}

static void read_narrow(struct instruction_reader *reader, uint32_t half, struct code_step *step)
{
	if (half >> 11 == 0x48 >> 3) /* LDR */
		load_literal(step, true, 4UL * code_bits(half, 0, 8), 4);
	else if (half >> 11 == 0xa0 >> 3) /* ADR, mostly of a double */
		load_literal(step, true, 4UL * code_bits(half, 0, 8), 8);
	else if (half >> 7 == 0x4780 >> 7) /* BLX */
		step->flow = CODE_CALL;
	else if (half >> 7 == 0x4700 >> 7 || (half & 0xff87) == 0x4687) /* BX; MOV PC */
		step->flow = code_bits(half, 3, 4) == LINK ? CODE_RETURN : CODE_INDIRECT;
	else if ((half & 0xff87) == 0x4487) /* ADD PC */
		step->flow = CODE_SWITCH;
	else if (half >> 8 == 0xbd) /* POP with PC */
		step->flow = CODE_RETURN;
	else if ((half & 0xf500) == 0xb100) /* CBZ and CBNZ */
		go(step, CODE_JUMP, code_bits(half, 9, 1) << 6 | code_bits(half, 3, 5) << 1, true);
	else if (half >> 8 == 0xbf && code_bits(half, 0, 4)) /* IT */
		reader->conditional_left = (uint8_t)(4 - __builtin_ctz(half));
	else if (half >> 8 == 0xde) /* UDF */
		step->flow = CODE_TRAP;
	else if (half >> 12 == 0xd && half >> 8 != 0xdf)
		go(step, CODE_JUMP, 2 * code_signed(half, 8), true);
	else if (half >> 11 == 0xe0 >> 3)
		go(step, CODE_JUMP, 2 * code_signed(half, 11), false);
}

static enum frame_effect wide_effect(uint32_t word)
{
	if (word == 0xf3af8000)
		return EFFECT_PADDING;
	if ((word & 0xffff4000) == 0xe92d4000 || word == 0xf84ded04) /* PUSH with LR */
		return EFFECT_ENTERS;
	if (word >> 16 == 0xe92d || (word & 0xffff0fff) == 0xf84d0d04)
		return EFFECT_OPENS;
	return word >> 16 == 0xe8bd || (word & 0xffff0fff) == 0xf85d0b04 ? EFFECT_CLOSES
									 : EFFECT_NONE;
}

static void read_branch(uint32_t word, struct code_step *step)
{
	uint32_t sign = code_bits(word, 26, 1), low = code_bits(word, 0, 11) << 1;
	uint32_t j1 = code_bits(word, 13, 1), j2 = code_bits(word, 11, 1);
	bool links = code_bits(word, 14, 1), keeps_set = code_bits(word, 12, 1);

	if (links || keeps_set) {
		uint32_t top = sign << 2 | (uint32_t)(j1 == sign) << 1 | (j2 == sign);

		go(step, links ? CODE_CALL : CODE_JUMP,
		   code_signed(top << 22 | code_bits(word, 16, 10) << 12 | low, 25), false);
		step->target &= keeps_set ? ~0UL : ~3UL;
	} else if (code_bits(word, 23, 3) != 7) {
		uint32_t top = sign << 2 | j2 << 1 | j1;

		go(step, CODE_JUMP, code_signed(top << 18 | code_bits(word, 16, 6) << 12 | low, 21),
		   true);
	}
}

/* CMP and BHI keep the index within the table of a TBB or TBH that follows them. 0 without them. */
static uint16_t count_of_cases(const struct code_source *source, uint64_t address, uint32_t index)
{
	uint32_t last = code_peek(source, address - 2, 2),
		 before = code_peek(source, address - 4, 2);
	bool is_wide = (before & 0xfbc0) == 0xf200 && (last & 0xd000) == 0x8000;

	if (!is_wide && last >> 8 != 0xd8)
		return 0;
	address -= is_wide ? 6 : 4;

	uint32_t half = code_peek(source, address, 2);
	bool compares = half >> 8 == 0x0f ? code_peek(source, address - 2, 2) == 0xf1b0 + index
					  : index < 8 && half >> 8 == 0x28 + index;

	return compares ? (uint16_t)(code_bits(half, 0, 8) + 1) : 0;
}

static void read_wide(const struct instruction_reader *reader, uint32_t word,
		      struct read_instruction *out)
{
	struct code_step *step = &out->step;
	bool adds = code_bits(word, 23, 1);

	if ((word & 0xf8008000) == 0xf0008000) {
		read_branch(word, step);
		if (step->flow == CODE_CALL)
			out->cases =
				thumb_helper_table(reader->source, step->address, step->target);
	} else if ((word & 0xffffffe0) == 0xe8dff000) { /* TBB and TBH */
		step->flow = CODE_SWITCH;
		out->cases = (struct case_table){
			step->address + PIPELINE,
			count_of_cases(reader->source, step->address, code_bits(word, 0, 4)),
			.entry_size = (uint8_t)(1 + code_bits(word, 4, 1)), .shift = 1
		};
	} else if ((word & 0xfe508000) == 0xe8108000 || (word & 0xff70f000) == 0xf850f000) {
		/* LDM with PC; LDR PC */
		step->flow = out->effect == EFFECT_CLOSES ? CODE_RETURN : CODE_INDIRECT;
	} else if ((word & 0xff7f0000) == 0xf85f0000) { /* LDR */
		load_literal(step, adds, code_bits(word, 0, 12), 4);
	} else if ((word & 0xff7f0000) == 0xe95f0000) { /* LDRD */
		load_literal(step, adds, 4UL * code_bits(word, 0, 8), 8);
	} else if ((word & 0xff3f0e00) == 0xed1f0a00) { /* VLDR */
		load_literal(step, adds, 4UL * code_bits(word, 0, 8), word & 0x100 ? 8 : 4);
	} else if ((word & 0xfbff8000) == 0xf20f0000) { /* ADR */
		load_literal(step, true,
			     code_bits(word, 26, 1) << 11 | code_bits(word, 12, 3) << 8 |
				     code_bits(word, 0, 8),
			     8);
	}
}

void thumb_read(struct instruction_reader *reader, unsigned long address,
		struct read_instruction *out)
{
	uint32_t half = out->word & 0xffff, word = half << 16 | out->word >> 16;

	out->step = (struct code_step){ .address = address,
					.length = half >= 0xe800 ? 4 : 2,
					.conditional = reader->conditional_left };
	reader->conditional_left -= out->step.conditional;
	out->effect = out->step.length == 4 ? wide_effect(word) : narrow_effect(half);
	if (out->step.length == 4)
		read_wide(reader, word, out);
	else
		read_narrow(reader, half, &out->step);
}
