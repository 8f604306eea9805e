#include "format/codec/lean/stack_coder.h"

#include <string.h>

#include "format/codec/lean/tokens.h"
#include "format/codec/numbers.h"

/* After this many unchanged words in a row, the coder jumps to the next change. */
#define MOST_QUIET 10
#define NO_CHANGE UINT16_MAX

struct walk {
	struct lean_model *model;
	struct block_view view;
	struct lean_word word;
	size_t at;		     /* the block's bytes below this are still to come */
	const struct change *change; /* the encoder's next */

	uint32_t anchor; /* the hash of the nearest address above */
	uint32_t place;	 /* words since then */
	unsigned quiet;	 /* words since the last change */
	unsigned last;	 /* 0 to 3: whether the last two words were as their sites had guessed */
};

static uint64_t erased_value(const struct block_view *view)
{
	return view->mode == MODE_SIEVED ? SIEVE_ERASED : 0;
}

static void enter_block(struct walk *walk, uint32_t owner)
{
	struct lean_model *model = walk->model;
	struct block_view *view = &walk->view;
	/* Blocks of different modes or word sizes never pass for each other. */
	uint32_t key = (owner + (uint32_t)(view->address / LEAN_BLOCK_SIZE)) % (1U << 28) |
		       (view->mode << 1 | view->word_size >> 3 | 8) << 28;

	view->tag = lean_find_block(model, key);
	view->block = &model->blocks[view->tag - model->tags];
	walk->at = LEAN_BLOCK_SIZE;
	if (view->tag->key)
		return;
	view->tag->key = key;
	memset(view->block, 0, sizeof(*view->block));
	for (size_t at = 0; model->coder.decoding && at < LEAN_BLOCK_SIZE; at += view->word_size)
		view->block->words[at] = (uint8_t)erased_value(view);
}

static void anchor_at(struct walk *walk, size_t at)
{
	walk->anchor = scatter((uint32_t)load_word(walk->view.block->words + at, 4));
	walk->place = 0;
}

/* Goes to just above the block's next change. Returns false if it has no more. */
static bool jump(struct walk *walk)
{
	struct lean_model *model = walk->model;
	struct lean_tag *tag = walk->view.tag;
	unsigned shift = walk->word.shift;
	unsigned left = (unsigned)walk->at >> shift; /* words */
	unsigned wanted = walk->change->offset >> shift;
	unsigned recency = walk->quiet > MOST_QUIET ? 0 : walk->at < LEAN_BLOCK_SIZE ? 1 : 2;

	if (!code_bit(&model->coder, &model->known.block_changed[recency][tag->record >> 1 & 7],
		      wanted < left)) {
		walk->place += left;
		return false;
	}

	/* This site's tokens are the places that were jumped to. */
	struct lean_site *site = site_at(model, ~walk->anchor, 0);
	unsigned rank = 0, target = 0;

	for (; rank < LEAN_GUESSES; rank++) {
		target = left - 1 - (uint16_t)(site->tokens[rank] - walk->place);
		if (target < left &&
		    code_bit(&model->coder, &model->known.jumped[rank][site->record],
			     target == wanted))
			break;
	}
	if (rank == LEAN_GUESSES)
		target = code_tree(&model->coder, context_with(CONTEXT_JUMP, tag->key), 10 - shift,
				   wanted);
	walk->place += left - 1 - target;
	site_learn(site, (uint16_t)walk->place);
	walk->at = (size_t)(target + 1) << shift;
	for (unsigned above = target + 1; above < left; above++) {
		if (walk->view.block->tokens[above << shift >> 2] >= TOKEN_ADDRESS) {
			anchor_at(walk, above << shift);
			walk->place = above - target - 1;
			break;
		}
	}
	return true;
}

/* Returns the word's new token. */
static unsigned code_change(struct walk *walk, struct lean_site *site, size_t at)
{
	const struct block_view *view = &walk->view;
	struct lean_word *word = &walk->word;
	uint8_t *slot = view->block->words + at;
	uint16_t *token = &view->block->tokens[at / 4];
	uint64_t fresh = 0;

	word->address = view->address + at;
	word->old = load_word(slot, view->word_size);
	word->unlike = *token == TOKEN_DATA ? TOKEN_NEW_ADDRESS : *token;
	if (!walk->model->coder.decoding) {
		word->token = walk->change--->token;
		if (word->token != TOKEN_END)
			fresh = load_word(view->data + (at - view->from), view->word_size);
		word->value = word->token == TOKEN_ADDRESS && view->mode >= MODE_SIEVED
				      ? fresh & view->sieve->code_mask
				      : fresh;
	}
	code_word(walk->model, site, word);
	if (word->token == TOKEN_END)
		return TOKEN_END;
	if (walk->model->coder.decoding)
		fresh = word->token == TOKEN_ERASED ? erased_value(view) : word->value;
	store_word(slot, view->word_size, fresh);
	view->tag->record |= 1;
	return *token = (uint16_t)word->token;
}

/* Returns true if the stack ends in this block, at the word below `walk->at`. */
static bool code_block(struct walk *walk)
{
	struct lean_model *model = walk->model;
	const struct block_view *view = &walk->view;

	view->tag->record <<= 1;
	while (walk->at) {
		bool changed = walk->quiet >= MOST_QUIET;

		if (changed && !jump(walk))
			break;

		size_t at = walk->at - view->word_size;
		struct lean_site *site = site_at(model, walk->anchor, walk->place++);
		unsigned token = view->block->tokens[at / 4], guess = site->tokens[0];
		unsigned likeness = token == guess ? TOKEN_KINDS : token_kind(guess);

		if (changed || code_bit(&model->coder,
					&model->known.changed[token == site->tokens[1]][token_kind(
						token)][likeness][site->record][walk->last],
					walk->change->offset == at)) {
			token = code_change(walk, site, at);
			if (token == TOKEN_END) {
				view->tag->record |= 1;
				return true;
			}
			walk->quiet = 0;
			walk->last = 2 | (token == guess);
		} else {
			site_learn(site, token);
			walk->quiet++;
			if (token >= TOKEN_STACK || token != guess)
				walk->last = token == guess;
		}
		if (token >= TOKEN_ADDRESS)
			anchor_at(walk, at);
		walk->at = at;
	}
	return false;
}

/* The list starts with an entry that matches no word, and is taken from its end. */
static void list_changes(struct walk *walk, const struct lean_stack *stack, struct change *list)
{
	struct block_view *view = &walk->view;
	/* From the block's start. Each lies within a record's size of it. */
	int32_t start = (int32_t)(stack->address - view->address);
	int32_t end = start + (int32_t)stack->data.size;

	list++;
	if (start > 0)
		*list++ =
			(struct change){ (uint16_t)((unsigned)start - view->word_size), TOKEN_END };
	view->from = start > 0 ? (size_t)start : 0;
	view->to = end < LEAN_BLOCK_SIZE ? (size_t)end : LEAN_BLOCK_SIZE;
	view->data = stack->data.data + ((int32_t)view->from - start);
	walk->change = find_changes(walk->model, view, list) - 1;
}

bool code_stack(struct lean_model *model, struct lean_stack *stack)
{
	struct change list[2 + LEAN_BLOCK_SIZE / 4];
	struct walk walk = {
		.model = model,
		.view = { stack->mode, stack->word_size, stack->sieve, .address = stack->top },
		.word = { .use = USE_STACK, .shift = stack->word_size == 8 ? 3 : 2 },
		.change = list,
		.anchor = scatter(stack->owner),
		.quiet = MOST_QUIET + 1,
	};
	uint32_t owner = walk.anchor + (uint32_t)(stack->top >> 38);

	list[0].offset = NO_CHANGE;
	for (size_t left = MOST_STACK_BLOCKS; left--;) {
		walk.view.address -= LEAN_BLOCK_SIZE;
		enter_block(&walk, owner);
		if (!model->coder.decoding)
			list_changes(&walk, stack, list);

		bool ends = code_block(&walk);

		if (model->coder.decoding) {
			uint8_t *image = stack->image->bytes + left * LEAN_BLOCK_SIZE;

			memcpy(image, walk.view.block->words, LEAN_BLOCK_SIZE);
			stack->data.data = image + walk.at;
		}
		if (ends) {
			stack->address = walk.view.address + walk.at;
			stack->last_context = walk.anchor + walk.place;
			return true;
		}
	}
	return false;
}
