#include "base/packed/calls.h"

/* A call in Thumb code is two halves, each with a mark and 11 bits of a distance in halves. */
#define FIRST_MARK 0xf000U
#define SECOND_MARK 0xf800U
#define BITS 0x7ffU

void calls_restore(void *code, size_t size)
{
	uint16_t *halves = code;

	for (uint32_t i = 0; i + 1 < size / sizeof(*halves); i++) {
		if ((halves[i] & ~BITS) != FIRST_MARK || (halves[i + 1] & ~BITS) != SECOND_MARK)
			continue;

		/* The program counter is two halves ahead. */
		uint32_t distance = ((halves[i] & BITS) << 11 | (halves[i + 1] & BITS)) - i - 2;

		halves[i++] = (uint16_t)(FIRST_MARK | (distance >> 11 & BITS));
		halves[i] = (uint16_t)(SECOND_MARK | (distance & BITS));
	}
}
