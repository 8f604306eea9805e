/* A sealed batch, as it passes from the encoder to the packer in memory. */
#ifndef FORMAT_CODEC_BATCH_H
#define FORMAT_CODEC_BATCH_H

#include "base/common.h"

/* The three parts follow it in this order. Records are padded to 8 bytes. */
struct batch_header {
	uint32_t metadata_size;
	uint32_t plain_size;
	uint32_t coded_size;
	uint16_t sample_count;
	uint16_t starts_segment;
};

struct batch_parts {
	struct bytes metadata;
	struct bytes plain; /* other records that the codec does not model */
	struct bytes coded; /* the samples, and the order of everything; empty if all is metadata */
	bool starts_segment;
};

/* The coded part starts with this, in little-endian. */
struct coded_header {
	uint32_t number; /* one more than that of the coded part before it */
	uint16_t item_count;
	uint16_t flags;
};

enum coded_flag {
	CODED_FRESH = 1, /* the models are reset first; their sizes follow */
	CODED_LEAN = 2,	 /* the lean coder's stream comes first, after its size; not in version 1 */
	/* The words of dumps, raw data and traces were read as big-endian numbers. */
	CODED_BIG_ENDIAN = 4,
};

struct batch_parts batch_parts(struct bytes batch);

#endif
