/* Codes one value: as one of a few guesses if it can, or else in the shortest of some spellings. */
#ifndef FORMAT_CODEC_VALUES_H
#define FORMAT_CODEC_VALUES_H

#include "format/codec/mix.h"
#include "format/codec/model.h"

#define CODE_AREA_BITS 20
#define SITES_PER_LINE 4

/* Where a value stands. */
struct value_slot {
	enum value_kind kind;
	unsigned width;	  /* in bytes: 4 or 8 */
	uint64_t context; /* a hash; with `place` it chooses the site */
	unsigned place;
	uint64_t old;	  /* the first guess: what was in this slot before */
	uint64_t address; /* that pointers into the stack are measured from */
};

uint64_t code_value(struct model *model, const struct value_slot *slot, uint64_t value);

static inline struct value_site *site_of(struct model *model, const struct value_slot *slot)
{
	uint64_t row = slot->context + mix(0, slot->place / MODEL_SITE_ROW);

	return &model->sites[mix_index(row, model->size.sites - MODEL_SITE_ROW) +
			     slot->place % MODEL_SITE_ROW];
}

static inline uint8_t *code_area(struct model *model, uint64_t address)
{
	return &model->known
			.code_areas[mix_index(mix(0, address >> CODE_AREA_BITS), MODEL_CODE_AREAS)];
}

/* Whether a sample was taken near this address, which makes it likely to be a return address. */
static inline bool looks_like_code(struct model *model, uint64_t value)
{
	return (value >> 15 != 0) & *code_area(model, value);
}

static inline uint16_t *equal_place(const struct model *model, const struct value_history *history,
				    uint64_t value)
{
	return &history->equal[mix_index(mix(value, 0), 2 * model->size.history)];
}

/*
 * The profiled program empties the caches between samples, so waiting for memory is the main cost.
 */
static inline void prefetch_sites(struct model *model, uint64_t context, unsigned count)
{
	const struct value_site *row = site_of(model, &(struct value_slot){ .context = context });

	for (unsigned i = 0; i < count; i += SITES_PER_LINE)
		__builtin_prefetch(row + i, 1);
}

#endif
