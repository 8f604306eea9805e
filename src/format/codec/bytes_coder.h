/*
 * Compresses the records that are no samples: literals and copies of earlier bytes, through the
 * range coder. Nothing carries over from one call to the next.
 */
#ifndef FORMAT_CODEC_BYTES_CODER_H
#define FORMAT_CODEC_BYTES_CODER_H

#include "format/codec/basics/range_coder.h"

#define RECENT_DISTANCES 3
#define BYTES_INDEX_SIZE 8192

/* A workspace, which may be in any state. */
struct bytes_coder {
	struct range_coder coder;
	uint32_t distances[RECENT_DISTANCES]; /* the latest first */

	/* Records are made of words, so most odds depend on the place within one. */
	struct odds literal_counts[8][2];
	struct odds sources[8][2];
	struct odds lengths[RECENT_DISTANCES + 1][8];
	struct odds count_parent, source_parent, length_parents[RECENT_DISTANCES + 1];
	struct number_odds long_count, long_length, distance;
	struct odds high_digits[SYMBOLS][SYMBOLS + 1];
	struct odds low_digits[SYMBOLS][2 * SYMBOLS + 1];

	/* The encoder's: the latest two places of a hash of four bytes, modulo 65536. */
	uint16_t index[BYTES_INDEX_SIZE][2];
};

/* Returns the size in `out`, or 0 if that would be more than `capacity`. */
size_t bytes_compress(struct bytes_coder *work, struct bytes data, void *out, size_t capacity);

/* Returns false unless `packed` gives exactly `size` bytes. */
bool bytes_expand(struct bytes_coder *work, struct bytes packed, uint8_t *out, size_t size);

#endif
