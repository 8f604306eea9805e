#include "base/packed/calls.h"

#define BL 0xebU /* the highest byte of a call without a condition; the others count words */

void calls_restore(void *code, size_t size)
{
	uint32_t *words = code;

	/* The program counter is two words ahead. */
	for (uint32_t i = 0; i < size / sizeof(*words); i++) {
		if (words[i] >> 24 == BL)
			words[i] = BL << 24 | ((words[i] - i - 2) & 0xffffff);
	}
}
