/* The compressed parts of a device build's file. */
#ifndef BASE_COMPACT_CONSTANTS_H
#define BASE_COMPACT_CONSTANTS_H

#include "base/common.h"

/*
 * The size of the compressed code in six decimal digits, that code, and the compressed constants.
 * In perflet.debug it starts with a zero byte, and both are in their places.
 */
extern const char packed_start[];

/* The place of the constants. Before it is as much room as the code takes when it is unpacked. */
extern unsigned char constants_start[], constants_end[];

/* The compressed code, which is empty if none is packed. */
struct bytes packed_code(void);

#endif
