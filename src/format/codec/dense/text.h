/* Codes words of ASCII text, such as the arguments and the environment at the top of a stack. */
#ifndef FORMAT_CODEC_DENSE_TEXT_H
#define FORMAT_CODEC_DENSE_TEXT_H

#include "format/codec/dense/model.h"

/* All bytes are ASCII. A wide word may have one control character, as where two strings meet. */
static inline bool word_is_text(uint64_t word, unsigned width)
{
	uint64_t ones = 0x0101010101010101 >> (64 - 8 * width);
	uint64_t controls = ~(word + ones * 0x60) & ones * 0x80;

	return !(word & ones * 0x80) && !(width == 8 ? controls & (controls - 1) : controls);
}

uint64_t code_text(struct model *model, unsigned width, uint64_t word);

#endif
