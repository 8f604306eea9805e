/* How the function table of Go 1.18 and later starts. */
#ifndef ELF_GO_MAGIC_H
#define ELF_GO_MAGIC_H

#include "base/byte_order.h"

#define GO_MAGIC_SIZE 6
#define GO_MAGIC_ALIGNMENT 4

/* The lowest bit is set from Go 1.20 on. Two bytes of padding follow the number. */
static inline bool go_magic_starts(const uint8_t *bytes, bool big_endian)
{
	return (number_load(bytes, 4, big_endian) | 1) == 0xfffffff1 && !bytes[4] && !bytes[5];
}

#endif
