/*
 * What memory held when it was last seen: a cache of small blocks, by owner and address. Threads
 * take as much of it as their stacks need, and the least recently used block of a set makes way.
 */
#ifndef FORMAT_CODEC_DENSE_SHADOW_H
#define FORMAT_CODEC_DENSE_SHADOW_H

#include "base/byte_order.h"

#define SHADOW_BLOCK_SIZE 512
#define SHADOW_WAYS 8

struct shadow_set {
	uint32_t tags[SHADOW_WAYS];	 /* 0 where there is no block */
	uint32_t last_uses[SHADOW_WAYS]; /* on the shadow's clock; but see shadow.c */
};

/* What one more set takes, with its blocks. */
#define SHADOW_SET_COST (sizeof(struct shadow_set) + SHADOW_WAYS * SHADOW_BLOCK_SIZE)

struct shadow {
	struct shadow_set *sets;
	uint8_t *blocks; /* by way, then by set, so that a stack tends to lie in one piece */
	uint32_t set_count;
	uint32_t clock; /* counts uses */
};

/* The block that holds `address`. If it had to be made, it is zeros and `*is_new` is set. */
uint8_t *shadow_block(struct shadow *shadow, uint64_t owner, uint64_t address, unsigned word_size,
		      bool *is_new);

/* NULL if there is no such block. Looking does not count as a use. */
const uint8_t *shadow_peek(const struct shadow *shadow, uint64_t owner, uint64_t address,
			   unsigned word_size);

#endif
