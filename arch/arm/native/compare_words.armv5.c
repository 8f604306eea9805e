/* ARMv5 cannot load a word that is not aligned, so compare_portable() makes a call for each. */
#include "arch/compare.h"

typedef uint32_t word __attribute__((may_alias));

size_t compare_vectors(const uint8_t *a, const uint8_t *b, size_t size)
{
	size_t equal = 0;

	if (((uintptr_t)a | (uintptr_t)b) % sizeof(word) == 0) {
		while (size - equal >= sizeof(word) &&
		       *(const word *)(a + equal) == *(const word *)(b + equal))
			equal += sizeof(word);
	}
	while (equal < size && a[equal] == b[equal])
		equal++;
	return equal;
}
