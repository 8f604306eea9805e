#include "format/codec/dense/values.h"

#include "format/codec/dense/text.h"

/* The encoder's choice. Any that gives the value is valid; only the size depends on it. */
struct spelling {
	enum way way;
	uint64_t age;
};

/* A value that is recalled from further back than this is remembered anew. */
#define YOUNG_AGE 32

static inline bool is_recall(enum way way)
{
	return way == RECALL_DATA || way == RECALL_CODE;
}

/* Values that differ only in this many low bits are near. */
static const uint8_t near_bits[2] = { 11, 22 };

static inline uint16_t *near_place(struct value_history *history, unsigned scale, uint64_t value)
{
	return &history->near[scale]
			     [mix_index(mix(0, value >> near_bits[scale]), MODEL_NEAR_PLACES)];
}

/* Turns an age into a place, and a place into an age. */
static inline uint32_t flip(const struct model *model, const struct value_history *history,
			    uint64_t number)
{
	return (history->next - 1 - (uint32_t)number) & (model->size.history - 1);
}

static inline void remember(struct model *model, uint64_t value)
{
	struct value_history *history = &model->histories[looks_like_code(model, value)];
	uint16_t place = (uint16_t)(history->next++ & (model->size.history - 1));

	history->values[place] = value;
	if (model->coder.decoding)
		return;
	*equal_place(model, history, value) = place;
	*near_place(history, 0, value) = place;
	*near_place(history, 1, value) = place;
}

/* Small differences of either sign become small numbers, and keep their last four bits. */
static inline uint64_t fold(uint64_t difference)
{
	return (zigzag(difference & ~(uint64_t)15) & ~(uint64_t)15) | (difference & 15);
}

static inline uint64_t unfold(uint64_t number)
{
	return unzigzag(number >> 4) << 4 | (number & 15);
}

/* A rough cost in bits, with the way and the age below it, so that the least is the best. */
static inline uint64_t offer(const struct value_site *site, enum way way, unsigned bits,
			     uint64_t number, uint32_t age)
{
	bits += 64 - (unsigned)__builtin_clzll(number | 3) + 2 * (site->way != way);
	return (uint64_t)(bits << 4 | way) << 16 | age;
}

/* A better way for a value that is near nothing, or GUESS_OLD if there is none. */
static inline enum way wide_way(const struct value_slot *slot, const struct value_site *site,
				unsigned bits, uint64_t value)
{
	if (slot->kind != VALUE_HALF && bits > 24 && word_is_text(value, slot->width))
		return SPELL_TEXT;
	if (bits > 8 * slot->width - 4 && (uint32_t)value >> 24)
		return SPELL_NOISE;
	return value >> 32 && bits > (site->way == SPELL_HALVES ? 16 : 34) ? SPELL_HALVES
									   : GUESS_OLD;
}

static inline struct spelling choose_spelling(struct model *model, const struct value_slot *slot,
					      const struct value_site *site, uint64_t value)
{
	bool is_code = looks_like_code(model, value);
	struct value_history *history = &model->histories[is_code];
	uint32_t place = *equal_place(model, history, value);
	uint64_t best = UINT64_MAX;
	enum way wide;

	if (value < 256)
		return (struct spelling){ NEAR_ZERO, 0 };
	if (history->values[place] == value) {
		uint32_t age = flip(model, history, place);

		if (value >> 12)
			return (struct spelling){ RECALL_DATA + is_code, age };
		best = offer(site, RECALL_DATA + is_code, 2, age, age);
	}
	best = min_u64(best, offer(site, NEAR_ZERO, 0, value, 0));
	best = min_u64(best, offer(site, NEAR_SLOT, 0, fold(value - slot->address), 0));
	best = min_u64(best, offer(site, NEAR_FIRST, 2, fold(value - site->first), 0));
	best = min_u64(best, offer(site, NEAR_OLD, 3, fold(value - slot->old), 0));
	for (unsigned scale = 0; scale < 2; scale++) {
		uint32_t age = flip(model, history, place = *near_place(history, scale, value));

		best = min_u64(best, offer(site, NEAR_DATA + is_code, bit_length(age | 1) + 2,
					   fold(value - history->values[place]), age));
	}
	wide = best >> 20 > 16 ? wide_way(slot, site, (unsigned)(best >> 20), value) : GUESS_OLD;
	return (struct spelling){ wide ? wide : best >> 16 & 15, (uint16_t)best };
}

/* Two integers in one word, or one over half of an old pointer. */
static uint64_t code_halves(struct model *model, const struct value_slot *whole, uint64_t value)
{
	struct value_slot half = { .kind = VALUE_HALF,
				   .width = 4,
				   .context = mix(whole->context, whole->place),
				   .old = whole->old >> 32 };
	uint64_t high = code_value(model, &half, value >> 32);

	half.place++;
	half.old = (uint32_t)whole->old;
	return high << 32 | (uint32_t)code_value(model, &half, (uint32_t)value);
}

static inline uint64_t code_numbered(struct model *model, const struct value_slot *slot,
				     struct value_site *site, struct spelling *spelling,
				     uint64_t value)
{
	struct range_coder *coder = &model->coder;
	struct value_odds *odds = &model->known.values[slot->kind];
	enum way way = spelling->way;
	unsigned index = way - FIRST_NUMBERED;
	const uint64_t bases[] = { 0, slot->address, site->first, slot->old };
	uint64_t base = bases[way % 4];
	uint64_t number;

	if (way < NEAR_ZERO) {
		const struct value_history *history = &model->histories[way % 2];
		bool again = is_recall(way) && site->way == way;
		unsigned length = code_symbol(
			coder, again ? &odds->lengths[index][site->length] : &odds->ages[index],
			NULL, bit_length(spelling->age));

		spelling->age = code_below_top_bit(coder, length, spelling->age);
		base = history->values[flip(model, history, spelling->age)];
		if (is_recall(way)) {
			site->length = (uint8_t)length;
			return base;
		}
	}
	number = code_number(coder, &odds->numbers[index],
			     site->way == way ? &odds->lengths[index][site->length] : NULL,
			     way == NEAR_ZERO ? value : fold(value - base));
	site->length = (uint8_t)min_u64(bit_length(number >> 4), SYMBOLS - 1);
	return way == NEAR_ZERO ? number : base + unfold(number);
}

static uint64_t code_spelled(struct model *model, const struct value_slot *slot,
			     struct value_site *site, struct spelling spelling, uint64_t value)
{
	if (spelling.way >= FIRST_NUMBERED)
		value = code_numbered(model, slot, site, &spelling, value);
	else if (spelling.way == SPELL_TEXT)
		return code_text(model, slot->width, value);
	else if (spelling.way == SPELL_HALVES && slot->kind != VALUE_HALF)
		value = code_halves(model, slot, value);
	else
		value = code_uniform(&model->coder, 8 * slot->width, value);
	if (value >> 8 && !(is_recall(spelling.way) && spelling.age < YOUNG_AGE))
		remember(model, value);
	return value;
}

static inline struct value_site *claim_site(struct model *model, const struct value_slot *slot)
{
	struct value_site *site = site_of(model, slot);
	uint8_t check = (uint8_t)(slot->context >> 24 | 1);

	__builtin_prefetch(site + 2 * SITES_PER_LINE, 1);
	if (site->check != check)
		*site = (struct value_site){ .check = check, .way = NEW_SITE };
	return site;
}

/* Written without branches, which the data would make unpredictable. */
static inline void update_site(struct value_site *site, const struct value_slot *slot, enum way way,
			       uint64_t value)
{
	uint64_t offset = (value - slot->address) >> (slot->width == 8 ? 3 : 2);
	uint32_t changed = -(uint32_t)(value != site->first);
	uint8_t near = (uint8_t) - (offset < 256);

	site->offset = (uint8_t)((offset & near) | (site->offset & ~near));
	site->second = ((uint32_t)site->first & changed) | (site->second & ~changed);
	site->first = value;
	site->way = (uint8_t)way;
}

uint64_t code_value(struct model *model, const struct value_slot *slot, uint64_t value)
{
	static const uint8_t sorts[SYMBOLS] = { 0, 1, 1, 1, 1, 3, 3, 3, 2, 2, 3, 3, 3, 3, 3, 3 };
	struct value_odds *odds = &model->known.values[slot->kind];
	struct value_site *site = claim_site(model, slot);
	const uint64_t guesses[GUESSES] = { slot->old, site->first,
					    site->first >> 32 << 32 | site->second,
					    slot->address + (uint64_t)site->offset * slot->width,
					    0 };
	struct odds *way_odds =
		&odds->way[site->way][model->known.last_sort][slot->old == site->first];
	struct spelling spelling = { .way = site->way };

	if (!model->coder.decoding) {
		unsigned hits = (value == guesses[0]) | (value == guesses[1]) << 1 |
				(value == guesses[2]) << 2 | (value == guesses[3]) << 3 |
				(value == guesses[4]) << 4;
		unsigned same_again = hits & 1U << site->way;

		if (hits)
			spelling.way =
				(unsigned)__builtin_ctz(same_again | hits << SYMBOLS) % SYMBOLS;
		else
			spelling = choose_spelling(model, slot, site, value);
	}
	spelling.way =
		code_symbol(&model->coder, way_odds, &odds->way_parents[site->way], spelling.way);
	value = spelling.way < GUESSES ? guesses[spelling.way]
				       : code_spelled(model, slot, site, spelling, value);
	model->known.last_sort = sorts[spelling.way];
	update_site(site, slot, spelling.way, value);
	return value;
}
