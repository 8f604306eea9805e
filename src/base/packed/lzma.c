/* The format is that of lzma-specification.txt in the LZMA SDK. */
#include "base/packed/lzma.h"

#define CHANCE_BITS 11
#define EVEN_CHANCE (1 << (CHANCE_BITS - 1))
#define ADAPTATION_SHIFT 5
#define LEAST_RANGE (1U << 24)

/* A state sums up the last few items. Those below this one end with a literal. */
#define FIRST_COPY_STATE 7
#define SHORTEST_COPY 2
#define FIRST_FAR_SLOT 14 /* from here on, only the lowest four bits of a distance have a model */

/* Zeros beyond the end. */
static uint8_t take_byte(struct lzma_state *work)
{
	if (!work->packed.size) {
		work->overran = true;
		return 0;
	}
	work->packed.size--;
	return *work->packed.data++;
}

/* Nearly all time is spent in this loop, which goes on from `node` down a tree of models. */
static inline __attribute__((always_inline)) unsigned
descend(struct lzma_state *work, lzma_chance *tree, size_t node, size_t leaves)
{
	uint32_t range = work->range, code = work->code;

	do {
		lzma_chance *model = tree + node;
		uint32_t chance = *model, bound = (range >> CHANCE_BITS) * chance;

		node *= 2;
		if (code < bound) {
			range = bound;
			chance += (2 * EVEN_CHANCE - chance) >> ADAPTATION_SHIFT;
		} else {
			range -= bound;
			code -= bound;
			chance -= chance >> ADAPTATION_SHIFT;
			node++;
		}
		*model = (lzma_chance)chance;
		if (range < LEAST_RANGE) {
			range <<= 8;
			code = code << 8 | take_byte(work);
		}
	} while (node < leaves);
	work->range = range;
	work->code = code;
	return (unsigned)(node - leaves);
}

static __attribute__((noinline)) unsigned take_bit(struct lzma_state *work, lzma_chance *model)
{
	return descend(work, model, 0, 0);
}

static __attribute__((noinline)) unsigned take_leaf(struct lzma_state *work, lzma_chance *tree,
						    size_t node, size_t leaves)
{
	return descend(work, tree, node, leaves);
}

static unsigned take_lowest_first(struct lzma_state *work, lzma_chance *tree, unsigned count)
{
	unsigned number = 0;

	for (unsigned bits = take_leaf(work, tree, 1, 1U << count); count--; bits >>= 1)
		number = 2 * number + (bits & 1);
	return number;
}

static uint32_t take_even_bits(struct lzma_state *work, unsigned count)
{
	uint32_t number = 0;

	while (count--) {
		work->range >>= 1;
		number *= 2;
		if (work->code >= work->range) {
			work->code -= work->range;
			number++;
		}
		if (work->range < LEAST_RANGE) {
			work->range <<= 8;
			work->code = work->code << 8 | take_byte(work);
		}
	}
	return number;
}

/* After a copy, bits have models of their own while they are those of the byte that it left out. */
static uint8_t take_literal(struct lzma_state *work, lzma_chance *tree, const uint8_t *left_out)
{
	unsigned node = 1;

	for (unsigned shift = left_out ? 8 : 0; shift--;) {
		unsigned expected = *left_out >> shift & 1;

		node = 2 * node + take_bit(work, &tree[0x100 + (expected << 8) + node]);
		if ((node & 1) != expected)
			break;
	}
	return (uint8_t)(node < 0x100 ? take_leaf(work, tree, node, 0x100) : node);
}

/* Less SHORTEST_COPY. */
static unsigned take_length(struct lzma_state *work, struct lzma_lengths *model, unsigned position)
{
	unsigned kind = 0;

	while (kind < 2 && take_bit(work, &model->is_long[kind]))
		kind++;
	return 8 * kind + (kind < 2 ? take_leaf(work, model->short_ones[kind][position], 1, 8)
				    : take_leaf(work, model->long_ones, 1, 256));
}

/* Less one. Its slot is a tiny floating-point number, and its other bits follow. */
static uint32_t take_distance(struct lzma_state *work, unsigned length)
{
	unsigned slot = take_leaf(work, work->models.slots[length < 3 ? length : 3], 1, 64);

	if (slot < 4)
		return slot;

	unsigned count = slot / 2 - 1;
	uint32_t distance = (2U | (slot & 1)) << count;

	if (slot < FIRST_FAR_SLOT)
		return distance +
		       take_lowest_first(work, work->models.near_bits + distance - slot, count);
	distance += take_even_bits(work, count - 4) << 4;
	return distance + take_lowest_first(work, work->models.low_bits, 4);
}

/* Returns a copy's length, and moves its distance to the front of the last four. */
static unsigned take_copy(struct lzma_state *work, unsigned *state, unsigned position,
			  uint32_t distances[4])
{
	bool follows_literal = *state < FIRST_COPY_STATE;
	unsigned age = 0; /* 0 for a new distance, 1 for the last one, and so on */

	while (age < 4 && take_bit(work, &work->models.is_older[age][*state]))
		age++;
	if (age == 1 && !take_bit(work, &work->models.is_not_one_byte[*state][position])) {
		*state = follows_literal ? 9 : 11;
		return 1;
	}

	unsigned length = take_length(work, &work->models.lengths[age > 0], position);
	uint32_t distance = age ? distances[age - 1] : take_distance(work, length);

	for (unsigned i = age ? age - 1 : 3; i; i--)
		distances[i] = distances[i - 1];
	distances[0] = distance;
	*state = (follows_literal ? 7 : 10) + (age > 0);
	return SHORTEST_COPY + length;
}

bool lzma_decode_start(struct lzma_state *work, struct bytes packed, unsigned position_bits,
		       uint8_t *out, size_t size)
{
	uint32_t distances[4] = { 0 };
	unsigned state = 0, last = 0;

	if (position_bits > LZMA_MOST_POSITION_BITS)
		return false;
	for (size_t i = 0; i < COUNT_OF(work->chances); i++)
		work->chances[i] = EVEN_CHANCE;
	work->packed = packed;
	work->overran = false;
	for (int i = 0; i < 5; i++)
		work->code = work->code << 8 | take_byte(work);
	work->range = UINT32_MAX;
	for (size_t at = 0; at < size; last = out[at - 1]) {
		unsigned position = at & ((1U << position_bits) - 1);

		if (take_bit(work, &work->models.is_copy[state][position])) {
			unsigned length = take_copy(work, &state, position, distances);

			if (distances[0] >= at)
				return false;
			for (; length-- && at < size; at++)
				out[at] = out[at - distances[0] - 1];
			continue;
		}

		unsigned context = position << LZMA_CONTEXT_BITS | last >> (8 - LZMA_CONTEXT_BITS);

		out[at] =
			take_literal(work, work->models.literals[context],
				     state < FIRST_COPY_STATE ? NULL : out + at - distances[0] - 1);
		at++;
		state -= state < 4 ? state : state < 10 ? 3 : 6;
	}
	return !work->overran;
}
