/* A small decoder for raw LZMA streams, as `xz -Fraw --lzma1=lc=2,lp=N,pb=N` writes them. */
#ifndef BASE_PACKED_LZMA_H
#define BASE_PACKED_LZMA_H

#include "base/common.h"

#define LZMA_CONTEXT_BITS 2 /* lc: those of the last byte that choose the model of a literal */
#define LZMA_MOST_POSITION_BITS 2
#define LZMA_POSITIONS (1 << LZMA_MOST_POSITION_BITS)
#define LZMA_STATES 12

/* The chance that a bit is zero, in 2048ths. */
typedef uint16_t lzma_chance;

struct lzma_lengths {
	lzma_chance is_long[2];
	lzma_chance short_ones[2][LZMA_POSITIONS][8];
	lzma_chance long_ones[256];
};

struct lzma_models {
	lzma_chance is_copy[LZMA_STATES][LZMA_POSITIONS];
	lzma_chance is_not_one_byte[LZMA_STATES][LZMA_POSITIONS];
	lzma_chance is_older[4][LZMA_STATES]; /* than a new distance, the last one, and so on */
	lzma_chance slots[4][64];
	lzma_chance near_bits[128], low_bits[16];
	struct lzma_lengths lengths[2]; /* with a new distance, and with an earlier one */
	lzma_chance literals[LZMA_POSITIONS << LZMA_CONTEXT_BITS][0x300];
};

/* A workspace, which may be in any state. */
struct lzma_state {
	struct bytes packed; /* what is left of it */
	uint32_t range, code;
	bool overran;
	union {
		struct lzma_models models;
		lzma_chance chances[sizeof(struct lzma_models) / sizeof(lzma_chance)];
	};
};

/*
 * Gives the first `size` bytes of the stream, or false if it is bad or has fewer.
 * `position_bits` is the N above.
 */
bool lzma_decode_start(struct lzma_state *work, struct bytes packed, unsigned position_bits,
		       uint8_t *out, size_t size);

#endif
