/* How an encoder's memory goes to the tables of its two coders. */
#ifndef FORMAT_CODEC_MEMORY_SPLIT_H
#define FORMAT_CODEC_MEMORY_SPLIT_H

#include "format/codec/lean/lean_model.h"
#include "format/codec/model.h"
#include "format/encoder.h"

struct memory_split {
	struct model_size dense;
	struct lean_size lean;
	size_t total; /* of the arena */
};

/* The total is at most `memory`, unless that is less than the smallest tables take. */
struct memory_split memory_split(const struct encoder_plan *plan, size_t memory);

#endif
