#include "format/codec/dense/shadow.h"

#include <string.h>

#include "format/byte_order.h"

struct lookup {
	uint32_t set;
	uint32_t tag;
	unsigned way; /* SHADOW_WAYS if the block is not there */
};

static inline struct lookup look_up(const struct shadow *shadow, uint64_t owner, uint64_t address)
{
	uint32_t key = (uint32_t)(owner >> 32) + (uint32_t)(address / SHADOW_BLOCK_SIZE);
	struct lookup found = { key % shadow->set_count, key | 1U << 31, 0 };

	while (found.way < SHADOW_WAYS && shadow->sets[found.set].tags[found.way] != found.tag)
		found.way++;
	return found;
}

static inline uint8_t *block_of(const struct shadow *shadow, struct lookup found)
{
	return shadow->blocks +
	       (size_t)(found.way * shadow->set_count + found.set) * SHADOW_BLOCK_SIZE;
}

/*
 * Two owners may hash to one block, and use words of different sizes. A big-endian machine must
 * then see the same numbers in it as a little-endian one, so it exchanges the halves of each eight
 * bytes. It notes the size of a block's words in the lowest bit of the block's last use.
 */
static uint8_t *block_in_words_of(const struct shadow *shadow, struct lookup found,
				  unsigned word_size)
{
	uint8_t *block = block_of(shadow, found);

	if (NATIVE_BIG_ENDIAN &&
	    shadow->sets[found.set].last_uses[found.way] % 2 != word_size / 8) {
		shadow->sets[found.set].last_uses[found.way] ^= 1;
		words_swap(block, SHADOW_BLOCK_SIZE, sizeof(uint64_t));
		words_swap(block, SHADOW_BLOCK_SIZE, sizeof(uint32_t));
	}
	return block;
}

uint8_t *shadow_block(struct shadow *shadow, uint64_t owner, uint64_t address, unsigned word_size,
		      bool *is_new)
{
	struct lookup found = look_up(shadow, owner, address);
	struct shadow_set *set = &shadow->sets[found.set];

	*is_new = found.way == SHADOW_WAYS;
	if (*is_new) {
		found.way = 0;
		for (unsigned way = 1; way < SHADOW_WAYS; way++) {
			if (set->last_uses[way] < set->last_uses[found.way])
				found.way = way;
		}
		set->tags[found.way] = found.tag;
		memset(block_of(shadow, found), 0, SHADOW_BLOCK_SIZE);
	} else {
		block_in_words_of(shadow, found, word_size);
	}
	shadow->clock++;
	set->last_uses[found.way] =
		NATIVE_BIG_ENDIAN ? shadow->clock * 2 + word_size / 8 : shadow->clock;
	return block_of(shadow, found);
}

const uint8_t *shadow_peek(const struct shadow *shadow, uint64_t owner, uint64_t address,
			   unsigned word_size)
{
	struct lookup found = look_up(shadow, owner, address);

	return found.way < SHADOW_WAYS ? block_in_words_of(shadow, found, word_size) : NULL;
}
