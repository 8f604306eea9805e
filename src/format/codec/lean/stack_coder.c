#include "format/codec/lean/stack_coder.h"

#include <string.h>

#include "format/byte_order.h"
#include "format/codec/basics/numbers.h"
#include "format/codec/lean/tokens.h"

/* After a jump, so many words are searched for an anchor. */
#define MOST_LOOK_BACK 16

struct walk {
	struct lean_model *model;
	struct block_view view;
	struct lean_tag *tag;
	uint64_t code_mask;
	unsigned shift;		     /* a word has 2^this bytes */
	size_t at;		     /* the block's bytes below this are still to come */
	size_t changed_end;	     /* above the block's highest change, or 0 */
	const struct change *change; /* the encoder's next */

	uint32_t anchor; /* the hash of the nearest address above */
	uint32_t place;	 /* words since then */
	unsigned quiet;	 /* words since the last change */
	enum last_change last;
};

static void enter_block(struct walk *walk, uint32_t owner)
{
	struct lean_model *model = walk->model;
	struct block_view *view = &walk->view;
	/* Blocks of different modes or word sizes never pass for each other. */
	uint32_t key = (owner + (uint32_t)(view->address / LEAN_BLOCK_SIZE)) % (1U << 28) |
		       (view->mode << 1 | view->word_size >> 3 | 8) << 28;
	struct lean_tag *tag = walk->tag = lean_find_block(model, key);
	uint16_t generation = view->sieve ? view->sieve->generation : 0;

	view->block = &model->blocks[tag - model->tags];
	walk->at = LEAN_BLOCK_SIZE;
	walk->changed_end = 0;
	tag->record <<= 1;
	if (!tag->key)
		memset(view->block->tokens, 0, sizeof(view->block->tokens));
	if (!tag->key || tag->generation != generation)
		forget_erased(view);
	tag->key = key;
	tag->generation = generation;
}

/* The hash of a word's low half. */
static inline uint32_t anchor_at(const struct block_view *view, size_t at)
{
	size_t low_half = NATIVE_BIG_ENDIAN ? view->word_size - 4 : 0;

	return scatter((uint32_t)load_word(view->block->words + at + low_half, 4));
}

/* Goes to the block's next change. Returns false if it has no more. */
static APART bool jump(struct walk *walk)
{
	struct lean_model *model = walk->model;
	unsigned shift = walk->shift;
	unsigned left = (unsigned)walk->at >> shift; /* words */
	unsigned wanted = walk->change->offset >> shift;
	unsigned recency = walk->quiet > MOST_QUIET ? 0 : walk->at < LEAN_BLOCK_SIZE ? 1 : 2;

	if (!code_bit(&model->coder,
		      &model->known.block_changed[recency][walk->tag->record >> 1 & 7],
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
		    code_bit(&model->coder, &model->known.numbered[0][rank][site_record(site)],
			     target == wanted))
			break;
	}
	if (rank == LEAN_GUESSES)
		target = code_tree(&model->coder, context_with(CONTEXT_JUMP, walk->tag->key),
				   LEAN_BLOCK_BITS - shift, wanted);
	walk->place += left - 1 - target;
	site_learn(site, (uint16_t)walk->place);
	walk->at = (size_t)(target + 1) << shift;

	const uint16_t *tokens = walk->view.block->tokens;
	size_t end = min_u64(left, target + MOST_LOOK_BACK) << shift;

	for (size_t at = walk->at; at < end; at += walk->view.word_size) {
		if (token_is_address(tokens[at / 4])) {
			walk->anchor = anchor_at(&walk->view, at);
			walk->place = (uint32_t)(at - walk->at) >> shift;
			break;
		}
	}
	walk->at -= walk->view.word_size;
	walk->tag->record |= 1;
	return true;
}

static inline void pass_address(struct walk *walk, size_t at)
{
	walk->anchor = anchor_at(&walk->view, at);
	walk->place = 0;
}

/* Codes a new word that is not blank, and returns its token. */
static APART unsigned code_kept_word(struct walk *walk, struct lean_site *site, size_t at,
				     unsigned token)
{
	struct lean_model *model = walk->model;
	const struct block_view *view = &walk->view;
	unsigned old = view->block->tokens[at / 4];
	uint8_t *slot = view->block->words + at;
	uint64_t word = 0, kept = 0;

	if (!model->coder.decoding && token != TOKEN_END) {
		word = load_word(view->data + (at - view->from), view->word_size);
		if (token == TOKEN_ADDRESS) {
			kept = word & walk->code_mask;
			token = token_of_address(model, kept);
		}
	}
	token = code_token(model, site, USE_STACK, old == TOKEN_DATA ? TOKEN_ERASED : old, token,
			   &kept);
	if (token == TOKEN_END)
		return token;
	/* Behind a sieve only the encoder knows the old word, and all data is a far pointer. */
	if (token == TOKEN_DATA)
		word = code_near(&model->coder, CONTEXT_DATA,
				 view->mode == MODE_WHOLE ? load_word(slot, view->word_size)
							  : view->address + at,
				 word);
	else if (model->coder.decoding)
		word = value_of_token(model, token, view->address + at, walk->shift);
	store_word(slot, view->word_size, word);
	view->block->tokens[at / 4] = (uint16_t)token;
	walk->last = site->state & 1 ? LAST_GUESSED : LAST_POINTER + token_is_address(token);
	if (token_is_address(token))
		pass_address(walk, at);
	return token;
}

/* Codes the word at `walk->at`, which has changed. Returns false if the stack ends there. */
static inline bool code_change(struct walk *walk)
{
	struct lean_model *model = walk->model;
	const struct block_view *view = &walk->view;
	size_t at = walk->at;
	uint16_t *old = &view->block->tokens[at / 4];
	unsigned token = walk->change->token;
	bool is_odd = at & view->word_size;
	bool has_site = site_holds(site_in_row(model, walk->anchor, walk->place), walk->anchor);

	walk->change -= !model->coder.decoding;
	walk->quiet = 0;
	if (!code_bit_inline(
		    &model->coder,
		    &model->known.blank[walk->last][*old >> TOKEN_KIND_SHIFT][is_odd][has_site],
		    token_is_blank(token)))
		return code_kept_word(walk, site_at(model, walk->anchor, walk->place++), at,
				      token) != TOKEN_END;
	if (token_is_blank(*old))
		token = *old ^ TOKEN_ZERO;
	else
		token = is_odd && code_bit(&model->coder, &model->known.zero, token) ? TOKEN_ZERO
										     : TOKEN_ERASED;
	*old = (uint16_t)token;
	walk->place++;
	walk->last = LAST_BLANK;
	if (model->coder.decoding)
		store_word(view->block->words + at, view->word_size,
			   token ? 0 : erased_value(view->mode));
	return true;
}

/* Goes word by word to the next change. Returns false at the block's start or the time to jump. */
static inline bool step(struct walk *walk)
{
	struct bit_coder *coder = &walk->model->coder;
	const uint16_t *tokens = walk->view.block->tokens;
	const size_t size = walk->view.word_size, next = walk->change->offset;
	size_t at = walk->at;
	chance(*odds)[TOKEN_KINDS] = walk->model->known.changed[walk->last];

	for (; at && walk->quiet < MOST_QUIET; walk->quiet++) {
		unsigned token = tokens[(at -= size) / 4];

		if (code_bit_inline(coder, &odds[walk->quiet][token >> TOKEN_KIND_SHIFT],
				    at == next)) {
			walk->at = at;
			return true;
		}
		walk->place++;
		if (token_is_address(token))
			pass_address(walk, at);
	}
	walk->at = at;
	return false;
}

/* Returns true if the stack ends in this block, at the word at `walk->at`. */
static bool code_block(struct walk *walk)
{
	while (step(walk) || (walk->at && jump(walk))) {
		if (!walk->changed_end)
			walk->changed_end = walk->at + walk->view.word_size;
		if (!code_change(walk))
			return true;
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

/* Brings one part of the image up to date with the block that was just decoded. */
static void copy_block(const struct walk *walk, struct stack_image *image, size_t part)
{
	bool is_copy = walk->tag->use_before && walk->tag->use_before == image->uses[part];
	size_t from = is_copy ? walk->at : 0, to = is_copy ? walk->changed_end : LEAN_BLOCK_SIZE;
	size_t start = part * LEAN_BLOCK_SIZE;

	image->uses[part] = walk->tag->last_use;
	if (!to)
		return;
	memcpy(image->bytes + start + from, walk->view.block->words + from, to - from);
	if (walk->model->swaps_words && walk->view.mode != MODE_CHAIN)
		words_swap(image->bytes + start + from, to - from, walk->view.word_size);
	if (!image->changed_end)
		image->changed_end = (uint32_t)(start + to);
}

bool code_stack(struct lean_model *model, struct lean_stack *stack)
{
	struct change list[2 + LEAN_BLOCK_SIZE / 4];
	struct walk walk = {
		.model = model,
		.view = { stack->mode, stack->word_size, stack->sieve, .address = stack->top },
		.shift = stack->word_size == 8 ? 3 : 2,
		.code_mask = stack->sieve ? stack->sieve->code_mask : UINT64_MAX,
		.change = list,
		.anchor = scatter(stack->owner),
		.quiet = MOST_QUIET + 1,
	};
	uint32_t owner = walk.anchor + (uint32_t)(stack->top >> 40);

	list[0] = (struct change){ NO_CHANGE, 0 };
	if (model->coder.decoding) {
		stack->image->serial++;
		stack->image->changed_end = 0;
	}
	for (size_t left = MOST_STACK_BLOCKS; left--;) {
		walk.view.address -= LEAN_BLOCK_SIZE;
		enter_block(&walk, owner);
		if (!model->coder.decoding)
			list_changes(&walk, stack, list);

		bool ends = code_block(&walk);

		if (model->coder.decoding) {
			copy_block(&walk, stack->image, left);
			stack->data.data = stack->image->bytes + left * LEAN_BLOCK_SIZE + walk.at +
					   stack->word_size;
		}
		if (ends) {
			stack->address = walk.view.address + walk.at + stack->word_size;
			stack->last_context = walk.anchor + walk.place;
			return true;
		}
	}
	return false;
}
