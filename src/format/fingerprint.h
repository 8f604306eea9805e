/*
 * The hash behind the fingerprints and keys that recordings and probe caches store. Other versions
 * of perflet compare them, so its results never change; docs/format.md specifies them. It tells
 * files apart, and is no defence against one that is made to collide.
 */
#ifndef FORMAT_FINGERPRINT_H
#define FORMAT_FINGERPRINT_H

#include "base/common.h"

uint64_t fingerprint_bytes(const void *data, size_t size);

/* The fingerprint of a sequence of pieces, from that of the pieces before this one. */
uint64_t fingerprint_add_piece(uint64_t fingerprint, const void *piece, size_t size);

#endif
