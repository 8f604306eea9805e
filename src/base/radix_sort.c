#include "base/radix_sort.h"

#include <string.h>

#include "base/heap.h"

#define DIGIT_BITS 11
#define DIGIT_COUNT (1 << DIGIT_BITS)

struct keyed {
	uint64_t key;
	size_t index;
};

static void sort_by_digit(const struct keyed *in, struct keyed *out, size_t count, unsigned shift)
{
	size_t starts[DIGIT_COUNT + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(in[i].key >> shift) % DIGIT_COUNT + 1]++;
	for (size_t digit = 1; digit < DIGIT_COUNT; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		out[starts[(in[i].key >> shift) % DIGIT_COUNT]++] = in[i];
}

/* Follows each cycle of the permutation, so that the items need no second copy. */
static void permute(uint64_t *items, struct keyed *order, size_t count, size_t words)
{
	for (size_t start = 0; start < count; start++) {
		size_t at = start;

		for (size_t from; (from = order[at].index) != start; at = from) {
			for (size_t word = 0; word < words; word++) {
				uint64_t held = items[at * words + word];

				items[at * words + word] = items[from * words + word];
				items[from * words + word] = held;
			}
			order[at].index = at;
		}
		order[at].index = at;
	}
}

void radix_sort(void *items, size_t count, size_t item_size)
{
	const uint64_t *keys = items;
	size_t words = item_size / sizeof(uint64_t);
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying |= keys[i * words] ^ keys[0];
		sorted &= keys[i * words] >= keys[(i - 1) * words];
	}
	if (sorted)
		return;

	struct keyed *memory = heap_resize(NULL, count, 2 * sizeof(*memory));
	struct keyed *order = memory, *spare = memory + count;

	for (size_t i = 0; i < count; i++)
		order[i] = (struct keyed){ keys[i * words], i };
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		struct keyed *result = spare;

		if (!((varying >> shift) % DIGIT_COUNT))
			continue;
		sort_by_digit(order, result, count, shift);
		spare = order;
		order = result;
	}
	permute(items, order, count, words);
	free(memory);
}
