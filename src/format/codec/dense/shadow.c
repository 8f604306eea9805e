#include "format/codec/dense/shadow.h"

#include <string.h>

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

uint8_t *shadow_block(struct shadow *shadow, uint64_t owner, uint64_t address, bool *is_new)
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
	}
	set->last_uses[found.way] = ++shadow->clock;
	return block_of(shadow, found);
}

const uint8_t *shadow_peek(const struct shadow *shadow, uint64_t owner, uint64_t address)
{
	struct lookup found = look_up(shadow, owner, address);

	return found.way < SHADOW_WAYS ? block_of(shadow, found) : NULL;
}
