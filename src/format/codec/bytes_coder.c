#include "format/codec/bytes_coder.h"

#include "arch/compare.h"
#include "format/codec/basics/mix.h"

#define NEW_DISTANCE RECENT_DISTANCES
#define SHORTEST_COPY 2
#define HASHED_BYTES 4
#define INDEXED_OF_A_COPY 24

/* Some literals, and then a copy unless the data has ended. */
struct step {
	uint32_t literals;
	uint32_t source; /* which of the recent distances, or NEW_DISTANCE */
	uint32_t distance;
	uint32_t length;
};

static void reset(struct bytes_coder *work)
{
	memset(work, 0, sizeof(*work));
	for (unsigned i = 0; i < RECENT_DISTANCES; i++)
		work->distances[i] = 8U << i;
}

static uint32_t code_count(struct bytes_coder *work, struct odds *odds, struct odds *parent,
			   struct number_odds *more, uint32_t count)
{
	const unsigned escape = SYMBOLS - 1;
	uint64_t result = code_symbol(&work->coder, odds, parent, (unsigned)min_u64(count, escape));

	if (result == escape)
		result += min_u64(code_number(&work->coder, more, NULL, count - escape), INT32_MAX);
	return (uint32_t)result;
}

/* The byte at the latest distance is the guess: the same field of an earlier record, as a rule. */
static uint8_t code_literal(struct bytes_coder *work, const uint8_t *data, size_t at, uint8_t byte)
{
	unsigned before = at ? data[at - 1] : 0;
	unsigned guess = at >= work->distances[0] ? data[at - work->distances[0]] : 0;
	struct odds *odds = work->high_digits[before >> 4];
	unsigned high = code_symbol(&work->coder, &odds[guess >> 4], &odds[SYMBOLS], byte >> 4);
	unsigned context = high == guess >> 4 ? SYMBOLS + (guess & 15) : before & 15;

	odds = work->low_digits[high];
	return (uint8_t)(high << 4 |
			 code_symbol(&work->coder, &odds[context], &odds[2 * SYMBOLS], byte & 15));
}

static void code_copy(struct bytes_coder *work, size_t at, struct step *step)
{
	uint32_t *distances = work->distances;
	unsigned source = code_symbol(&work->coder, &work->sources[at % 8][step->literals != 0],
				      &work->source_parent, step->source) %
			  (NEW_DISTANCE + 1);

	step->distance =
		source == NEW_DISTANCE
			? (uint32_t)code_number(&work->coder, &work->distance, NULL, step->distance)
			: distances[source];
	for (unsigned i = source - (source == NEW_DISTANCE); i; i--)
		distances[i] = distances[i - 1];
	distances[0] = step->distance;
	step->length = SHORTEST_COPY + code_count(work, &work->lengths[source][at % 8],
						  &work->length_parents[source], &work->long_length,
						  step->length - SHORTEST_COPY);
}

/*
 * `out` is `data` when decoding, else NULL. Returns where the step ends, or SIZE_MAX if it is bad.
 */
static size_t code_step(struct bytes_coder *work, struct bytes data, uint8_t *out, size_t at,
			struct step step)
{
	bool after_zero = at && !data.data[at - 1];

	step.literals = code_count(work, &work->literal_counts[at % 8][after_zero],
				   &work->count_parent, &work->long_count, step.literals);
	if (step.literals > data.size - at)
		return SIZE_MAX;
	for (size_t end = at + step.literals; at < end; at++) {
		uint8_t byte = code_literal(work, data.data, at, out ? 0 : data.data[at]);

		if (out)
			out[at] = byte;
	}
	if (at == data.size)
		return at;
	code_copy(work, at, &step);
	if (!step.distance || step.distance > at || step.length > data.size - at)
		return SIZE_MAX;
	for (size_t i = at; out && i < at + step.length; i++)
		out[i] = out[i - step.distance];
	return at + step.length;
}

static uint16_t *index_of(struct bytes_coder *work, const uint8_t *data)
{
	uint32_t word;

	memcpy(&word, data, HASHED_BYTES);
	return work->index[mix_index(mix(0, word), BYTES_INDEX_SIZE)];
}

static void add_to_index(struct bytes_coder *work, struct bytes data, size_t at, size_t end)
{
	for (; at < end && at + HASHED_BYTES <= data.size; at++) {
		uint16_t *places = index_of(work, data.data + at);

		places[1] = places[0];
		places[0] = (uint16_t)at;
	}
}

/* Returns about how many bits the best copy at `at` saves, which may be none. */
static int find_copy(struct bytes_coder *work, struct bytes data, size_t at, struct step *best)
{
	const uint8_t *here = data.data + at;
	int best_gain = 0;

	if (at + HASHED_BYTES > data.size)
		return 0;

	const uint16_t *places = index_of(work, here);

	for (unsigned i = 0; i < RECENT_DISTANCES + 2; i++) {
		bool is_new = i >= RECENT_DISTANCES;
		uint32_t distance =
			is_new ? (uint16_t)(at - places[i - RECENT_DISTANCES]) : work->distances[i];

		if (!distance || distance > at || *(here - distance) != *here)
			continue;

		size_t length = compare_portable(here - distance, here, data.size - at);
		int gain = 5 * (int)length - (int)(is_new ? 9 + bit_length(distance) : 6 + i);

		if (gain > best_gain) {
			best_gain = gain;
			best->source = is_new ? NEW_DISTANCE : i;
			best->distance = distance;
			best->length = (uint32_t)length;
		}
	}
	return best_gain;
}

/* A copy is put off for as long as the next byte starts a better one. */
static struct step choose_step(struct bytes_coder *work, struct bytes data, size_t start)
{
	struct step step = { 0 };
	size_t at = start;

	for (int gain = 0; at < data.size; at++) {
		struct step next = { .literals = (uint32_t)(at - start) };
		int next_gain = find_copy(work, data, at, &next);

		if (gain && next_gain <= gain)
			break;
		add_to_index(work, data, at, at + 1);
		gain = next_gain;
		step = next;
	}
	if (!step.length)
		step.literals = (uint32_t)(at - start);
	add_to_index(work, data, at,
		     start + step.literals + min_u64(step.length, INDEXED_OF_A_COPY));
	return step;
}

size_t bytes_compress(struct bytes_coder *work, struct bytes data, void *out, size_t capacity)
{
	reset(work);
	coder_start_encoding(&work->coder, out, capacity);
	for (size_t at = 0; at < data.size;)
		at = code_step(work, data, NULL, at, choose_step(work, data, at));
	coder_finish(&work->coder);
	return builder_overflowed(&work->coder.out) ? 0 : work->coder.out.size;
}

bool bytes_expand(struct bytes_coder *work, struct bytes packed, uint8_t *out, size_t size)
{
	size_t at = 0;

	reset(work);
	coder_start_decoding(&work->coder, packed);
	while (at < size && !cursor_overran(&work->coder.in))
		at = code_step(work, (struct bytes){ out, size }, out, at, (struct step){ 0 });
	return at == size && !cursor_overran(&work->coder.in);
}
