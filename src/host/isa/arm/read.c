/* What ARM code says about the ends of functions, and how it is told from Thumb code. */
#include "host/isa/arm/private.h"

#define WORDS_AHEAD 8
#define WORDS_AROUND 12 /* on each side */

static enum frame_effect effect_of(uint32_t word, struct code_step *step)
{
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

void arm_read(struct instruction_reader *reader, struct bytes code, uint64_t address,
	      struct read_instruction *out)
{
	if (reader->is_compact)
		thumb_read(reader, (unsigned long)address, out);
	else if (instruction_reader_decode(reader, code, address, out))
		out->effect = effect_of(out->word, &out->step);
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
void arm_restart(struct instruction_reader *reader, struct bytes code, uint64_t address)
{
	struct cursor in = cursor_over(code.data, code.size);
	unsigned words = 0, arm_words = 0;

	for (uint32_t word = 0; words < WORDS_AHEAD && in.left && !is_arm_end(word); words++) {
		word = cursor_u32(&in);
		arm_words += word >> 28 == 0xe ||
			     (!reader->is_compact && (!word || word >> 25 == 0xf2 >> 1 ||
						      word >> 24 == 0xf4)); /* padding, NEON */
	}
	reader->is_compact = address % 4 || (reader->is_compact ? 4 * arm_words < 3 * words
								: 4 * arm_words <= words);
	reader->conditional_left = 0;
}

/* Most ARM instructions start with one of these bytes or are near branches. Few Thumb words do. */
static bool looks_like_arm(uint32_t word)
{
	uint32_t top = word >> 24, far = field(word, 12, 12);

	return (top >= 0xe1 && top <= 0xe3) || top == 0xe5 || word >> 20 == 0xe08 ||
	       ((top & 0xf) == 0xa && (far == 0 || far == 0xfff));
}

/* A near BL. */
static bool is_thumb_call(uint32_t word)
{
	return word >> 27 == 0x1f && (field(word, 8, 8) == 0xf0 || field(word, 8, 8) == 0xf7);
}

/* POP with PC, or BX LR. */
static bool is_thumb_end(uint32_t half)
{
	return half >> 8 == 0xbd || half == 0x4770;
}

/*
 * Judges the words around the address, as far as the same function is likely to reach. Thumb's
 * branches look like ARM code too, so each of its calls outweighs two such words.
 */
bool arm_looks_like_thumb(const struct code_source *source, uint64_t address)
{
	int arm_words = 0, words = 0;

	for (uint64_t at = address - min_u64(address, 4 * WORDS_AROUND);
	     at < address + 4 * WORDS_AROUND; at += 4) {
		uint32_t word = code_peek(source, at, 4);
		bool ends_arm = is_arm_end(word) || (word & 0xff50f000) == 0xe510f000; /* LDR PC */
		bool starts_arm = word >> 12 == 0xe92d4; /* PUSH with LR */

		if (starts_arm && at <= address)
			arm_words = words = 0;
		words += word >> 24 != 0xf4; /* NEON's loads and stores come in long runs */
		arm_words += starts_arm || ends_arm || looks_like_arm(word);
		arm_words -=
			2 * (is_thumb_call(word) || is_thumb_call(code_peek(source, at + 2, 4)));
		if (at < address && ends_arm)
			arm_words = words = 0;
		else if (at >= address &&
			 (ends_arm || is_thumb_end(word >> 16) || is_thumb_end(word & 0xffff)))
			break;
	}
	return arm_words * 6 < words;
}

/* A function's constants follow its last instruction, and an LDR not far before them shows it. */
bool arm_ends_function(const struct code_source *source, uint64_t address)
{
	bool is_thumb = address & 1;
	uint64_t pool = align_up(address - is_thumb, 4);
	uint32_t padding = address & 2 ? code_peek(source, pool - 2, 2) : 0;
	struct cursor in = code_before(source, pool, is_thumb ? KIB : 4 * KIB);

	if (padding && padding != THUMB_NOP && padding != THUMB2_NOP)
		return false;
	while (in.left > 4) {
		size_t distance = in.left;

		if (is_thumb ? (cursor_u16(&in) & 0xf8ffU) == 0x4800 + (distance - 2) / 4
			     : (cursor_u32(&in) & 0x0fff0fff) == 0x059f0000 + distance - 8)
			return true;
	}
	return false;
}
