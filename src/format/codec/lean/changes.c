#include "format/codec/lean/changes.h"

#include "format/codec/lean/tokens.h"
#include "format/codec/numbers.h"

/* After this many equal words, comparing with vectors is the faster way to the next change. */
#define MOST_EQUAL_WORDS 6

void forget_erased(const struct block_view *view)
{
	for (size_t at = 0; at < LEAN_BLOCK_SIZE; at += view->word_size) {
		if (view->block->tokens[at / 4] == TOKEN_ERASED)
			store_word(view->block->words + at, view->word_size,
				   erased_value(view->mode));
	}
}

/* `above` is how far the word points above its slot. */
static inline unsigned classify(const struct block_view *view, uint64_t word, uint64_t above,
				size_t size)
{
	if (sieve_points_up(above, 0, (unsigned)size))
		return token_of_pointer((uint32_t)above, size == 8 ? 3 : 2);
	if (UNLIKELY(!view->sieve))
		return view->mode == MODE_WHOLE ? TOKEN_DATA : TOKEN_ADDRESS;
	return sieve_is_code(view->sieve, word) ? TOKEN_ADDRESS : TOKEN_ERASED;
}

/*
 * A zero matters only where it ends a stack, but data turns to zero and back all the time. So all
 * zeros are told when their slots are first seen, and later only those in every other slot, where
 * an aligned stack has its return addresses.
 */
static inline __attribute__((always_inline)) struct change *scan(const struct lean_model *model,
								 const struct block_view *view,
								 size_t size,
								 struct change *changes)
{
	struct lean_block *block = view->block;
	const uintptr_t data = (uintptr_t)view->data - view->from;
	const size_t to = view->to;

	for (size_t at = view->from; at < to;) {
		at += model->count_equal(block->words + at, (const uint8_t *)(data + at), to - at) &
		      -size;
		for (unsigned equal = 0; at < to; at += size) {
			uint64_t word = load_word((const uint8_t *)(data + at), size);
			uint64_t old = load_word(block->words + at, size);
			unsigned token = TOKEN_ERASED;

			if (word == old) {
				if (++equal == MOST_EQUAL_WORDS)
					break;
				continue;
			}
			equal = 0;
			if (word)
				token = classify(view, word, word - view->address - at, size);
			else if ((at & size || old == SIEVE_ERASED) && view->mode == MODE_SIEVED)
				token = TOKEN_ZERO;
			if (token_is_blank(token))
				store_word(block->words + at, size, word);
			if (token | block->tokens[at / 4])
				*changes++ = (struct change){ (uint16_t)at, (uint16_t)token };
		}
	}
	return changes;
}

APART struct change *find_changes(const struct lean_model *model, const struct block_view *view,
				  struct change *changes)
{
	/* The loop is made twice, so that the machine's own size of word is a constant in it. */
	if (view->word_size == sizeof(long))
		return scan(model, view, sizeof(long), changes);
	return scan(model, view, 12 - sizeof(long), changes);
}
