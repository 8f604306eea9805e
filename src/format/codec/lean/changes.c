#include "format/codec/lean/changes.h"

#include "format/codec/numbers.h"

/* After this many equal words, comparing with vectors is the faster way to the next change. */
#define MOST_EQUAL_WORDS 4

static unsigned classify(const struct block_view *view, uint64_t word, size_t offset)
{
	const struct sieve *sieve = view->sieve;

	if (!word)
		return view->mode == MODE_STRICT ? TOKEN_ERASED : TOKEN_ZERO;
	if (view->mode == MODE_CHAIN)
		return TOKEN_ADDRESS;
	if (sieve_points_up(word, view->address + offset, view->word_size))
		return TOKEN_STACK;
	if (view->mode == MODE_WHOLE)
		return TOKEN_DATA;
	return sieve->has_code(sieve, word & sieve->code_mask) ? TOKEN_ADDRESS : TOKEN_ERASED;
}

struct change *find_changes(const struct lean_model *model, const struct block_view *view,
			    struct change *changes)
{
	struct lean_tag *tag = view->tag;
	uint8_t *words = view->block->words;
	const size_t size = view->word_size, from = view->from, to = view->to;
	uint16_t generation = view->mode >= MODE_SIEVED ? (uint16_t)view->sieve->generation : 0;
	unsigned equal = MOST_EQUAL_WORDS;

	if (tag->generation != generation || to < tag->from || from > tag->to) {
		tag->generation = generation;
		tag->from = tag->to = (uint16_t)from;
	}

	const size_t known_to = tag->to < to ? tag->to : to;

	for (size_t at = from; at < to; at += size) {
		bool is_known = at >= tag->from && at < known_to;

		if (is_known && equal >= MOST_EQUAL_WORDS) {
			at += model->count_equal(words + at, view->data + (at - from),
						 known_to - at) &
			      -size;
			if (at == to)
				break;
			is_known = at < known_to;
		}

		uint64_t word = load_word(view->data + (at - from), size);
		bool is_same = word == load_word(words + at, size);

		equal = is_same ? equal + 1 : 0;
		if (is_same && is_known)
			continue;

		unsigned old = view->block->tokens[at / 4];
		unsigned token = classify(view, word, at);

		/*
		 * Data turns to zero and back all the time. That is told only of every other slot:
		 * those in which an aligned stack has its return addresses.
		 */
		if (token == TOKEN_ZERO && old != TOKEN_ZERO && is_known && !(at & size) &&
		    view->mode == MODE_SIEVED)
			token = TOKEN_ERASED;
		if (token_kind(token) != token_kind(old) || (token != TOKEN_ERASED && !is_same))
			*changes++ = (struct change){ (uint16_t)at, (uint16_t)token };
		else
			store_word(words + at, size, word);
	}
	if (tag->from > from)
		tag->from = (uint16_t)from;
	if (tag->to < to)
		tag->to = (uint16_t)to;
	return changes;
}
