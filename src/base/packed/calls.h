#ifndef BASE_PACKED_CALLS_H
#define BASE_PACKED_CALLS_H

#include "base/common.h"

/*
 * Undoes the architecture's call_filter, if it has one. That filter of xz gives each call the place
 * of its target instead of the distance, so that all calls of one function look the same.
 */
OPTIONAL void calls_restore(void *code, size_t size);

#endif
