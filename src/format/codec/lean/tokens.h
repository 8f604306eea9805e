/* Codes one word, by what the same slot of the same function's frame held before. */
#ifndef FORMAT_CODEC_LEAN_TOKENS_H
#define FORMAT_CODEC_LEAN_TOKENS_H

#include "format/codec/lean/lean_model.h"

/* These number the contexts of trees and sites, and so are part of the format. */
enum lean_context {
	CONTEXT_ITEM = 1,
	CONTEXT_AREA,
	CONTEXT_ADDRESS,
	CONTEXT_DATA,
	CONTEXT_JUMP,
	CONTEXT_TOP,
	CONTEXT_SIZE,
	CONTEXT_THREAD,
	CONTEXT_FIELD,
	CONTEXT_LAYOUT,
	CONTEXT_TIME,
	CONTEXT_PC,
	CONTEXT_REGISTERS,
	CONTEXT_ECHO,
};

static inline uint32_t context_with(enum lean_context context, uint32_t detail)
{
	return context + (detail << 5);
}

/* Each use has odds of its own. */
enum word_use {
	USE_STACK,
	USE_REGISTER,
	USE_PC,
};

static inline unsigned check_of(uint32_t hash)
{
	return hash >> 16 & -SITE_RECORDS;
}

/* The sites of a context lie side by side. This one may hold another context. */
static inline struct lean_site *site_in_row(struct lean_model *model, uint32_t hash, uint32_t place)
{
	return &model->sites[(hash + place) & model->site_mask];
}

static inline bool site_holds(const struct lean_site *site, uint32_t hash)
{
	return (site->state ^ check_of(hash)) < SITE_RECORDS;
}

/* A site that held another context starts anew. */
static inline struct lean_site *site_at(struct lean_model *model, uint32_t hash, uint32_t place)
{
	struct lean_site *site = site_in_row(model, hash, place);

	if (!site_holds(site, hash))
		*site = (struct lean_site){ .state = (uint16_t)check_of(hash) };
	return site;
}

static inline unsigned site_record(const struct lean_site *site)
{
	return site->state % SITE_RECORDS;
}

/* Makes a token the site's first guess. */
static inline void site_learn(struct lean_site *site, unsigned token)
{
	site->state = (uint16_t)((site->state & -SITE_RECORDS) | (site->state & 3) << 1);
	if (site->tokens[0] == token) {
		site->state++;
		return;
	}
	if (site->tokens[1] != token)
		site->tokens[2] = site->tokens[1];
	site->tokens[1] = site->tokens[0];
	site->tokens[0] = (uint16_t)token;
}

static inline uint16_t *place_of(const struct lean_model *model, uint64_t address)
{
	return &model->places[scatter((uint32_t)address) & model->site_mask];
}

static inline unsigned token_of_address(const struct lean_model *model, uint64_t address)
{
	unsigned place = *place_of(model, address);

	return model->addresses[place] == address ? TOKEN_ADDRESS + place : TOKEN_NEW_ADDRESS;
}

/* For any token: it takes the bits that number a place. */
static inline uint64_t address_of_token(const struct lean_model *model, unsigned token)
{
	return model->addresses[token & model->coder.shared_mask >> 2];
}

/* `shift` is 2 or 3: the size of a word is 2^this. */
static inline unsigned token_of_pointer(uint32_t distance, unsigned shift)
{
	return distance >> shift < TOKEN_STACK ? TOKEN_STACK + (distance >> shift) : TOKEN_DATA;
}

/* Of an address or a pointer from `address`; 0 for other tokens. */
static inline uint64_t value_of_token(const struct lean_model *model, unsigned token,
				      uint64_t address, unsigned shift)
{
	if (token_is_address(token))
		return address_of_token(model, token);
	return token - TOKEN_STACK < TOKEN_STACK ? address + ((token - TOKEN_STACK) << shift) : 0;
}

/*
 * Codes a token other than TOKEN_ERASED that is not likely to be `unlike`, and teaches it to the
 * site. For TOKEN_NEW_ADDRESS it also codes `address`, and returns the token that this gets.
 */
unsigned code_token(struct lean_model *model, struct lean_site *site, enum word_use use,
		    unsigned unlike, unsigned token, const uint64_t *address);

#endif
