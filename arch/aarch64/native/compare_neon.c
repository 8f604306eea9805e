#include <arm_neon.h>

#include "arch/compare.h"

static inline uint8x16_t differing_bits(const uint8_t *a, const uint8_t *b)
{
	return veorq_u8(vld1q_u8(a), vld1q_u8(b));
}

static inline uint8x16_t differing_in_64(const uint8_t *a, const uint8_t *b)
{
	return vorrq_u8(vorrq_u8(differing_bits(a, b), differing_bits(a + 16, b + 16)),
			vorrq_u8(differing_bits(a + 32, b + 32), differing_bits(a + 48, b + 48)));
}

static inline bool is_zero(uint8x16_t bits)
{
	uint32x2_t half = vreinterpret_u32_u8(vorr_u8(vget_low_u8(bits), vget_high_u8(bits)));

	return !vget_lane_u32(vpmax_u32(half, half), 0);
}

size_t compare_vectors(const uint8_t *a, const uint8_t *b, size_t size)
{
	const uint8_t *start = a, *end = a + (size & ~(size_t)63);

	for (; a < end && is_zero(differing_in_64(a, b)); a += 64)
		b += 64;
	return (size_t)(a - start) + compare_portable(a, b, size - (size_t)(a - start));
}
