#include "format/codec/lean/tokens.h"

#include <string.h>

#include "format/codec/numbers.h"

/* Addresses lie in one module, or in one function, if their distance has so few bits. */
#define AREA_BITS 25
#define NEAR_BITS 14

/* It is spelled by its distance from the site's last address, or from one in the same module. */
static unsigned code_new_address(struct lean_model *model, const struct lean_site *site,
				 enum word_use use, uint64_t address)
{
	struct lean_knowledge *known = &model->known;
	uint64_t base = address_of_token(model, site->tokens[0]);
	unsigned place = known->address_count++ & model->coder.shared_mask >> 2;
	unsigned area = LEAN_AREAS;

	if (zigzag(address - base) >> NEAR_BITS) {
		for (area = 0; area < LEAN_AREAS - 1; area++) {
			if (!(zigzag(address - known->areas[area]) >> AREA_BITS))
				break;
		}
	}
	area = code_tree(&model->coder, context_with(CONTEXT_AREA, use), 3, area);
	if (area < LEAN_AREAS)
		base = known->areas[area];

	/* The low bits are as good as random, and the rest is short. */
	unsigned low = code_plain(&model->coder, 8, (unsigned)address);

	address = code_near(&model->coder,
			    context_with(CONTEXT_ADDRESS, use * 2 + (area < LEAN_AREAS)), base >> 8,
			    address >> 8)
			  << 8 |
		  low;
	if (area < LEAN_AREAS) {
		memmove(known->areas + 1, known->areas, area * sizeof(*known->areas));
		known->areas[0] = address;
	}
	model->addresses[place] = address;
	*place_of(model, address) = (uint16_t)place;
	return TOKEN_ADDRESS + place;
}

static unsigned code_missed_token(struct lean_model *model, const struct lean_site *site,
				  enum word_use use, unsigned token, const uint64_t *address)
{
	struct bit_coder *coder = &model->coder;
	chance *odds = model->known.missed[use][site->tokens[0] >> TOKEN_KIND_SHIFT];

	if (code_bit(coder, odds, token_is_address(token))) {
		unsigned bits = bit_length(model->known.address_count);

		return TOKEN_ADDRESS +
		       code_plain(coder,
				  bits < model->size.table_bits ? bits : model->size.table_bits,
				  token);
	}
	if (code_bit(coder, odds + 1, token < TOKEN_ADDRESS)) {
		unsigned bits = 5;

		for (chance *longer = odds + 4;
		     bits < TOKEN_KIND_SHIFT &&
		     code_bit(coder, longer++, (token - TOKEN_STACK) >> bits);)
			bits += 3;
		return TOKEN_STACK + code_plain(coder, bits, token);
	}
	if (code_bit(coder, odds + 2, token == TOKEN_NEW_ADDRESS))
		return code_new_address(model, site, use, *address);
	return code_bit(coder, odds + 3, token == TOKEN_END) ? TOKEN_END : TOKEN_DATA;
}

unsigned code_token(struct lean_model *model, struct lean_site *site, enum word_use use,
		    unsigned unlike, unsigned token, const uint64_t *address)
{
	for (unsigned rank = 0; rank < LEAN_GUESSES && site->tokens[rank]; rank++) {
		unsigned guess = site->tokens[rank];

		if (guess != unlike &&
		    code_bit(&model->coder,
			     &model->known.guessed[use][rank][guess >> TOKEN_KIND_SHIFT]
						  [site_record(site)],
			     guess == token)) {
			site_learn(site, guess);
			return guess;
		}
	}
	token = code_missed_token(model, site, use, token, address);
	site_learn(site, token);
	return token;
}
