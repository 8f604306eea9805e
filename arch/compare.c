#include "arch/compare.h"

size_t compare_portable(const uint8_t *a, const uint8_t *b, size_t size)
{
	size_t equal = 0;

	for (; size - equal >= sizeof(size_t); equal += sizeof(size_t)) {
		size_t from_a;
		size_t from_b;

		__builtin_memcpy(&from_a, a + equal, sizeof(from_a));
		__builtin_memcpy(&from_b, b + equal, sizeof(from_b));
		if (from_a != from_b)
			break;
	}
	while (equal < size && a[equal] == b[equal])
		equal++;
	return equal;
}

compare_function *compare_choose(void)
{
	if (compare_cpu_has_wide_vectors && compare_cpu_has_wide_vectors())
		return compare_wide_vectors;
	if (compare_vectors && (!compare_cpu_has_vectors || compare_cpu_has_vectors()))
		return compare_vectors;
	return compare_portable;
}
