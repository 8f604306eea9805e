/* A decoder for DEFLATE (RFC 1951), in a sixth of the code that zlib's smallest takes. */
#ifndef BASE_COMPACT_INFLATE_H
#define BASE_COMPACT_INFLATE_H

#include "base/common.h"

#define LONGEST_CODE 15

/* For each value of the input's next bits, the symbol that they start with and its length. */
struct prefix_code {
	unsigned mask; /* of the bits that the longest code has; only so many entries are touched */
	uint16_t entries[1 << LONGEST_CODE];
};

/* A workspace, which may be in any state. */
struct inflate_state {
	struct bytes packed;
	size_t bits_used;
	struct prefix_code literals, distances;
};

/*
 * Returns false unless `packed` gives exactly `size` bytes. Four bytes of any value must follow the
 * stream within `packed`, as gzip's trailer does.
 */
bool inflate_exactly(struct inflate_state *work, struct bytes packed, uint8_t *out, size_t size);

#endif
