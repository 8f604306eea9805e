#include "format/codec/basics/range_coder.h"

#define CHANCE_BITS 15
#define SHARED_CHANCE ((1 << CHANCE_BITS) - SYMBOLS)

/* The last entry of a struct odds, and its value at three stages. */
#define EXPERIENCE (SYMBOLS - 1)
#define NEWBORN 16384
#define INHERITED 24576
#define GROWN 31744

static void coder_shift(struct range_coder *coder);

void coder_start_encoding(struct range_coder *coder, void *out, size_t capacity)
{
	*coder = (struct range_coder){ .range = UINT64_MAX, .out = builder_over(out, capacity) };
}

void coder_start_decoding(struct range_coder *coder, struct bytes in)
{
	*coder = (struct range_coder){ .decoding = true, .in = cursor_little(in.data, in.size) };
	coder_shift(coder);
	coder_shift(coder);
	coder->range = UINT64_MAX;
}

static void release_held_words(struct range_coder *coder)
{
	for (; coder->held_count; coder->held_count--) {
		builder_u32(&coder->out, LITTLE_U32(coder->held_word + coder->carry));
		coder->held_word = UINT32_MAX;
	}
	coder->carry = 0;
}

static __attribute__((noinline)) void coder_shift(struct range_coder *coder)
{
	uint32_t word = (uint32_t)(coder->low >> 32);

	coder->range <<= 32;
	coder->low <<= 32;
	if (coder->decoding) {
		coder->low |= cursor_u32(&coder->in);
		return;
	}
	if (word != UINT32_MAX || coder->carry || !coder->held_count) {
		release_held_words(coder);
		coder->held_word = word;
	}
	coder->held_count++;
}

void coder_finish(struct range_coder *coder)
{
	coder_shift(coder);
	coder_shift(coder);
	release_held_words(coder);
}

static inline void narrow(struct range_coder *coder, uint64_t start, uint64_t range)
{
	if (coder->decoding)
		coder->low -= start;
	else
		coder->carry += __builtin_add_overflow(coder->low, start, &coder->low);
	coder->range = range;
	if (!(range >> 32))
		coder_shift(coder);
}

#define S SHARED_CHANCE
/* From entry SYMBOLS - N on, these are the odds with which symbol N is certain. */
static const int16_t certainties[2 * SYMBOLS] = {
	[SYMBOLS] = S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S
};
#undef S

/* Half of a struct odds, for the compiler's vector instructions. */
typedef int16_t lanes __attribute__((vector_size(16), may_alias, aligned(2)));

/* The 32-bit baselines have none, and there a loop is both shorter and faster. */
#define HAS_VECTORS (sizeof(long) == 8)

/* The last entry moves up with every symbol, and the odds change the less the nearer it gets. */
static inline void learn(struct odds *odds, unsigned symbol)
{
	const lanes *target = (const lanes *)&certainties[SYMBOLS - symbol];
	lanes *chances = (lanes *)odds->up_to;
	int shift = __builtin_clz((unsigned)(INT16_MAX - odds->up_to[EXPERIENCE])) - 16;

	if (HAS_VECTORS) {
		chances[0] += (target[0] - chances[0]) >> shift;
		chances[1] += (target[1] - chances[1]) >> shift;
		return;
	}
	for (unsigned i = 0; i < SYMBOLS; i++)
		odds->up_to[i] +=
			(int16_t)((certainties[SYMBOLS - symbol + i] - odds->up_to[i]) >> shift);
}

static void start_odds(struct odds *odds, const struct odds *parent)
{
	if (parent && parent->up_to[EXPERIENCE]) {
		*odds = *parent;
		odds->up_to[EXPERIENCE] = INHERITED;
		return;
	}
	for (unsigned i = 0; i < EXPERIENCE; i++)
		odds->up_to[i] = (int16_t)((i + 1) * (SHARED_CHANCE / SYMBOLS));
	odds->up_to[EXPERIENCE] = NEWBORN;
}

static inline unsigned find_symbol(const struct odds *odds, int16_t point)
{
	if (!HAS_VECTORS) {
		unsigned below = 0;

		for (int i = 0; i < EXPERIENCE; i++)
			below += odds->up_to[i] + i < point;
		return below;
	}

	const lanes *chances = (const lanes *)odds->up_to;
	const lanes shares = { 1, 2, 3, 4, 5, 6, 7, 8 };
	const lanes is_chance = { -1, -1, -1, -1, -1, -1, -1, 0 };
	lanes below = -((chances[0] + shares <= point) +
			((chances[1] + shares + 8 <= point) & is_chance));
	uint64_t halves[2];

	memcpy(halves, &below, sizeof(halves));
	return (unsigned)((halves[0] + halves[1]) * 0x0001000100010001 >> 48);
}

/* A symbol's part of the range. */
struct share {
	uint64_t start;
	uint64_t size;
};

static inline struct share share_of(const struct odds *odds, unsigned symbol, uint64_t unit)
{
	uint32_t start =
		((uint32_t)odds->up_to[(symbol - 1) % SYMBOLS] & -(uint32_t)(symbol != 0)) + symbol;
	uint32_t end = (uint32_t)(odds->up_to[symbol] + (int)symbol) |
		       (-(uint32_t)(symbol == EXPERIENCE) & INT16_MAX);

	return (struct share){ unit * start, unit * (end + 1 - start) };
}

static inline __attribute__((always_inline)) unsigned
code_and_learn(struct range_coder *coder, struct odds *odds, unsigned symbol)
{
	uint64_t unit = coder->range >> CHANCE_BITS;
	struct share share = share_of(odds, symbol %= SYMBOLS, unit);

	if (coder->decoding && coder->low - share.start >= share.size) {
		symbol = find_symbol(odds, (int16_t)min_u64(coder->low / unit, INT16_MAX));
		share = share_of(odds, symbol, unit);
	}
	learn(odds, symbol);
	narrow(coder, share.start, share.size);
	return symbol;
}

static __attribute__((noinline)) unsigned code_young_symbol(struct range_coder *coder,
							    struct odds *odds, struct odds *parent,
							    unsigned symbol)
{
	if (!odds->up_to[EXPERIENCE])
		start_odds(odds, parent);
	symbol = code_and_learn(coder, odds, symbol);
	if (parent) {
		if (!parent->up_to[EXPERIENCE])
			start_odds(parent, NULL);
		learn(parent, symbol);
	}
	return symbol;
}

unsigned code_symbol(struct range_coder *coder, struct odds *odds, struct odds *parent,
		     unsigned symbol)
{
	if (odds->up_to[EXPERIENCE] < GROWN)
		return code_young_symbol(coder, odds, parent, symbol);
	return code_and_learn(coder, odds, symbol);
}

uint64_t code_uniform(struct range_coder *coder, unsigned bits, uint64_t value)
{
	uint64_t result = 0;

	do {
		unsigned step = bits < 24 ? bits : 24;
		uint64_t unit = coder->range >> step;
		uint64_t part;

		bits -= step;
		part = (coder->decoding ? coder->low / unit : value >> bits) & (bit(step) - 1);
		narrow(coder, unit * part, unit);
		result |= part << bits;
	} while (bits);
	return result;
}

uint64_t code_number(struct range_coder *coder, struct number_odds *odds, struct odds *length_odds,
		     uint64_t value)
{
	unsigned wanted = bit_length(value >> 4);
	unsigned part = (unsigned)min_u64(wanted, 15);
	unsigned length = part = length_odds ? code_symbol(coder, length_odds, odds->length, part)
					     : code_symbol(coder, odds->length, NULL, part);
	uint64_t high;

	for (unsigned i = 1; part == 15 && length < 60; i++)
		length += part = code_symbol(coder, &odds->length[i], NULL,
					     (unsigned)min_u64(wanted - length, 15));
	high = code_below_top_bit(coder, length, value >> 4);
	return high << 4 |
	       code_symbol(coder, &odds->low_bits[min_u64(length, 2)], NULL, value & 15);
}
