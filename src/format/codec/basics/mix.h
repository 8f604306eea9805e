#ifndef FORMAT_CODEC_BASICS_MIX_H
#define FORMAT_CODEC_BASICS_MIX_H

#include "base/common.h"

/* The codec's hash, which is part of the format. Its high bits are the good ones. */
static inline uint64_t mix(uint64_t a, uint64_t b)
{
	return ((a ^ a >> 32) + b) * 0x9e3779b97f4a7c15;
}

/* A hash of a key, in one of several families. */
static inline uint64_t context_of(unsigned family, uint64_t key)
{
	return mix(mix(key, 0), (uint64_t)family << 32);
}

/* An index below `count`. */
static inline uint32_t mix_index(uint64_t hash, uint32_t count)
{
	return (uint32_t)((hash >> 32) * count >> 32);
}

#endif
