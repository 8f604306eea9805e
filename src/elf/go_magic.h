/* How the function table of Go 1.18 and later starts. */
#ifndef ELF_GO_MAGIC_H
#define ELF_GO_MAGIC_H

#include "base/common.h"

/* The lowest bit is set from Go 1.20 on. Two bytes of padding follow the number. */
static inline bool go_magic_starts(const uint32_t words[2])
{
	return (words[0] | 1) == 0xfffffff1 && !(uint16_t)words[1];
}

#endif
