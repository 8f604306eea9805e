#include "format/codec/dense/text.h"

#include "format/codec/basics/mix.h"

enum {
	MATCH_GOES_ON,
	MATCH_STARTS,
	LETTERS
};

static uint64_t word_at(const struct text_history *text, unsigned place, unsigned width)
{
	uint64_t word = 0;

	memcpy(&word, text->bytes + place % MODEL_TEXT_SIZE, sizeof(word));
	return LITTLE_U64(word) & UINT64_MAX >> (64 - 8 * width);
}

static uint16_t *place_of(struct text_history *text, uint64_t word)
{
	return &text->places[mix_index(mix(word, 0), COUNT_OF(text->places))];
}

static uint64_t code_letters(struct model *model, unsigned width, uint64_t word)
{
	struct text_history *text = &model->known.text;
	uint64_t result = 0;

	for (unsigned shift = 0; shift < 8 * width; shift += 8) {
		unsigned high = code_symbol(&model->coder, &text->letters[8], NULL,
					    word >> shift >> 4 & 7) %
				8;
		unsigned low =
			code_symbol(&model->coder, &text->letters[high], NULL, word >> shift & 15);
		unsigned start;

		result |= (uint64_t)(high << 4 | low) << shift;
		text->bytes[text->next++ % MODEL_TEXT_SIZE] = (uint8_t)(high << 4 | low);
		start = (text->next - width) % MODEL_TEXT_SIZE;
		*place_of(text, word_at(text, start, width)) = (uint16_t)start;
	}
	return result;
}

uint64_t code_text(struct model *model, unsigned width, uint64_t word)
{
	struct text_history *text = &model->known.text;
	unsigned place = *place_of(text, word);
	unsigned how = LETTERS;

	if (word_at(text, text->match, width) == word)
		how = MATCH_GOES_ON;
	else if (word_at(text, place, width) == word)
		how = MATCH_STARTS;
	how = code_symbol(&model->coder, &text->how, NULL, how);
	if (how == MATCH_STARTS)
		text->match = (uint16_t)code_uniform(&model->coder, MODEL_TEXT_BITS, place);
	word = how < LETTERS ? word_at(text, text->match, width) : code_letters(model, width, word);
	text->match = (uint16_t)(text->match + width);
	return word;
}
