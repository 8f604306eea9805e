#include <immintrin.h>

#include "arch/compare.h"

static inline __m256i differing_bits(const uint8_t *a, const uint8_t *b)
{
	return _mm256_xor_si256(_mm256_loadu_si256((const void *)a),
				_mm256_loadu_si256((const void *)b));
}

static inline __m256i differing_in_128(const uint8_t *a, const uint8_t *b)
{
	return (differing_bits(a, b) | differing_bits(a + 32, b + 32)) |
	       (differing_bits(a + 64, b + 64) | differing_bits(a + 96, b + 96));
}

size_t compare_wide_vectors(const uint8_t *a, const uint8_t *b, size_t size)
{
	size_t at = 0;

	for (; at < (size & ~(size_t)255); at += 256) {
		__m256i all = differing_in_128(a + at, b + at) |
			      differing_in_128(a + at + 128, b + at + 128);

		if (!_mm256_testz_si256(all, all))
			break;
	}
	for (; at + 32 <= size; at += 32) {
		unsigned unequal = ~(unsigned)_mm256_movemask_epi8(
			_mm256_cmpeq_epi8(differing_bits(a + at, b + at), _mm256_setzero_si256()));

		if (unequal)
			return at + (size_t)__builtin_ctz(unequal);
	}
	return at + compare_portable(a + at, b + at, size - at);
}
