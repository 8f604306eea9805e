/* The compressed parts of a device build's file. */
#ifndef BASE_COMPACT_CONSTANTS_H
#define BASE_COMPACT_CONSTANTS_H

#include "base/common.h"

/*
 * The size of the compressed code in six decimal digits, that code, and the compressed constants.
 * In perflet.debug it starts with a zero byte, and both are in their places.
 */
extern const char packed_start[];

#define PACKED_CODE (packed_start + 6)

/* From what gzip wrote, which is shorter than `size`. So many bytes are read at `from`. */
bool packed_unpack(const char *from, void *to, size_t size);

#endif
