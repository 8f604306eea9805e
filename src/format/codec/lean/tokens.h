/* Codes one word, by what the same slot of the same function's frame held before. */
#ifndef FORMAT_CODEC_LEAN_TOKENS_H
#define FORMAT_CODEC_LEAN_TOKENS_H

#include "format/codec/lean/lean_model.h"

/* These number the contexts of trees and sites, and so are part of the format. */
enum lean_context {
	CONTEXT_ITEM = 1,
	CONTEXT_KIND,
	CONTEXT_KNOWN,
	CONTEXT_PLACE,
	CONTEXT_AREA,
	CONTEXT_ADDRESS,
	CONTEXT_STACK,
	CONTEXT_DATA,
	CONTEXT_JUMP,
	CONTEXT_TOP,
	CONTEXT_SIZE,
	CONTEXT_THREAD,
	CONTEXT_FIELD,
	CONTEXT_TIME,
	CONTEXT_PC,
	CONTEXT_IP,
	CONTEXT_DENSE,
	CONTEXT_REGISTERS,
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

struct lean_word {
	enum word_use use;
	unsigned shift;	  /* 2 or 3: the word's size is 2^this */
	uint64_t address; /* that pointers up the stack are measured from */
	uint64_t old;	  /* the value that data is measured from */
	unsigned unlike;  /* a token that is not worth guessing */

	/* Given when encoding, with the token only as its kind's first. Both are set either way. */
	unsigned token;
	uint64_t value;
};

/* The sites of a context lie side by side. One that held another context starts anew. */
static inline struct lean_site *site_at(struct lean_model *model, uint32_t hash, uint32_t place)
{
	struct lean_site *site = &model->sites[(hash + place) & model->coder.shared_mask >> 1];
	uint8_t check = (uint8_t)(hash >> 24 | 1);

	if (site->check != check)
		*site = (struct lean_site){ .check = check };
	return site;
}

/* Makes a token the site's first guess. */
static inline void site_learn(struct lean_site *site, unsigned token)
{
	bool was_first = site->tokens[0] == token;

	/* A leading 1, then up to two outcomes. */
	site->record =
		(uint8_t)(site->record ? (site->record & 3) << 1 | was_first | (site->record & 4)
				       : 1);
	if (was_first)
		return;
	if (site->tokens[1] != token)
		site->tokens[2] = site->tokens[1];
	site->tokens[1] = site->tokens[0];
	site->tokens[0] = (uint16_t)token;
}

/* The value of TOKEN_ERASED is left for the caller to set. */
void code_word(struct lean_model *model, struct lean_site *site, struct lean_word *word);

#endif
