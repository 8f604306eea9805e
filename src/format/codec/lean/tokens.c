#include "format/codec/lean/tokens.h"

#include "format/codec/numbers.h"

/* An address this far from every area starts another. */
#define AREA_BITS 23

static unsigned address_mask(const struct lean_model *model)
{
	return (1U << model->size.table_bits) - 1;
}

static uint16_t *place_of(struct lean_model *model, uint64_t address)
{
	return &model->places[scatter((uint32_t)address) & model->coder.shared_mask >> 1];
}

static void choose_token(struct lean_model *model, struct lean_word *word)
{
	if (word->token == TOKEN_ADDRESS) {
		unsigned place = *place_of(model, word->value);

		word->token = model->addresses[place] == word->value ? TOKEN_ADDRESS + place
								     : TOKEN_NEW_ADDRESS;
	} else if (word->token == TOKEN_STACK) {
		uint32_t words = (uint32_t)(word->value - word->address) >> word->shift;

		word->token = words < TOKEN_FAR_STACK - TOKEN_STACK ? TOKEN_STACK + words
								    : TOKEN_FAR_STACK;
	}
}

/* It is spelled by its distance from the site's last address, or from one in the same module. */
static unsigned code_new_address(struct lean_model *model, const struct lean_site *site,
				 const struct lean_word *word)
{
	struct lean_knowledge *known = &model->known;
	uint64_t base = model->addresses[site->tokens[0] & address_mask(model)];
	uint64_t nearest = zigzag(word->value - base) >> 2;
	unsigned area = LEAN_AREAS;

	for (unsigned i = 0; i < LEAN_AREAS; i++) {
		if (zigzag(word->value - known->areas[i]) < nearest) {
			nearest = zigzag(word->value - known->areas[i]);
			area = i;
		}
	}
	area = code_tree(&model->coder, context_with(CONTEXT_AREA, site->tokens[0] >> 15), 4, area);
	if (area < LEAN_AREAS)
		base = known->areas[area];

	uint64_t address = code_near(
		&model->coder, context_with(CONTEXT_ADDRESS, word->use * 2 + (area < LEAN_AREAS)),
		base, word->value);
	unsigned place = known->address_count++ & address_mask(model);

	if (area < LEAN_AREAS) {
		if (zigzag(address - base) >> AREA_BITS)
			area = known->next_area =
				known->next_area ? known->next_area - 1 : LEAN_AREAS - 1;
		known->areas[area] = address;
	}
	model->addresses[place] = address;
	*place_of(model, address) = (uint16_t)place;
	return TOKEN_ADDRESS + place;
}

static unsigned code_missed_token(struct lean_model *model, const struct lean_site *site,
				  const struct lean_word *word)
{
	struct bit_coder *coder = &model->coder;
	unsigned token = word->token;
	unsigned likeness = (site->record ? token_kind(site->tokens[0]) : 7) << 2 | word->use;
	/* A kind, or one more for an address that is new. */
	unsigned kind = code_tree(
		coder, context_with(CONTEXT_KIND, token_kind(word->unlike) << 5 | likeness), 3,
		token_kind(token) + (token == TOKEN_NEW_ADDRESS));

	if (kind < TOKEN_STACK)
		return kind;
	if (kind == TOKEN_STACK)
		return TOKEN_STACK +
		       (unsigned)min_u64(code_size(coder, context_with(CONTEXT_STACK, word->use), 4,
						   token - TOKEN_STACK),
					 TOKEN_FAR_STACK - TOKEN_STACK);
	if (kind >= TOKEN_KINDS)
		return code_new_address(model, site, word);
	return TOKEN_ADDRESS + code_tree(coder, context_with(CONTEXT_PLACE, word->use == USE_PC),
					 model->size.table_bits, token);
}

static unsigned code_token(struct lean_model *model, const struct lean_site *site,
			   const struct lean_word *word)
{
	for (unsigned rank = 0; rank < LEAN_GUESSES && site->record; rank++) {
		unsigned guess = site->tokens[rank];

		if (guess != word->unlike && !(rank && guess == site->tokens[rank - 1]) &&
		    code_bit(
			    &model->coder,
			    &model->known.guessed[word->use][rank][token_kind(guess)][site->record],
			    guess == word->token))
			return guess;
	}
	return code_missed_token(model, site, word);
}

void code_word(struct lean_model *model, struct lean_site *site, struct lean_word *word)
{
	if (!model->coder.decoding)
		choose_token(model, word);

	unsigned token = word->token = code_token(model, site, word);

	site_learn(site, token);
	if (token >= TOKEN_ADDRESS)
		word->value = model->addresses[token & address_mask(model)];
	else if (token == TOKEN_DATA || token == TOKEN_FAR_STACK)
		word->value =
			code_near(&model->coder, context_with(CONTEXT_DATA, token),
				  token == TOKEN_DATA ? word->old : word->address, word->value);
	else if (token >= TOKEN_STACK)
		word->value = word->address + ((token - TOKEN_STACK) << word->shift);
	else
		word->value = 0;
}
