/*
 * Arithmetic on doubles without an FPU, for `stat`. Debian's libgcc passes them in the FPU's
 * registers, so it cannot serve. With -msoft-float a double travels as a 64-bit integer does, which
 * is how these are declared.
 *
 * Results are rounded as IEEE 754 has it, but counts and their ratios need only finite numbers:
 * what is too small to be normal becomes zero, and what is too large the largest number.
 */
#include "base/common.h"

#define SIGN ((uint64_t)1 << 63)
#define FRACTION_BITS 52
#define HIDDEN_BIT ((uint64_t)1 << FRACTION_BITS)
#define BIAS (1023 + FRACTION_BITS)
#define LARGEST 0x7fefffffffffffff
#define SPARE_BITS (63 - FRACTION_BITS)

uint64_t __adddf3(uint64_t a, uint64_t b);
uint64_t __subdf3(uint64_t a, uint64_t b);
uint64_t __muldf3(uint64_t a, uint64_t b);
uint64_t __divdf3(uint64_t a, uint64_t b);
uint64_t __floatundidf(uint64_t value);
uint64_t __floatunsidf(uint32_t value);
uint64_t __floatsidf(int32_t value);
uint64_t __fixunsdfdi(uint64_t a);
int __ledf2(uint64_t a, uint64_t b);
int __ltdf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));
int __gtdf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));
int __gedf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));
int __eqdf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));
int __nedf2(uint64_t a, uint64_t b) __attribute__((alias("__ledf2")));

/* A number's size is digits_of() times two to the power of power_of(). */
static int power_of(uint64_t number)
{
	return (int)(number >> FRACTION_BITS & 0x7ff) - BIAS;
}

static uint64_t digits_of(uint64_t number)
{
	return power_of(number) == -BIAS ? 0 : HIDDEN_BIT | (number & (HIDDEN_BIT - 1));
}

/* If digits were cut off at the low end, the lowest that is left must be set. */
static uint64_t rounded(uint64_t sign, uint64_t digits, int power)
{
	if (!digits)
		return sign;
	for (; !(digits & SIGN); power--)
		digits <<= 1;

	unsigned rest = digits % (1U << SPARE_BITS), half = 1U << (SPARE_BITS - 1);
	int exponent = power + SPARE_BITS + BIAS;

	digits >>= SPARE_BITS;
	digits += rest > half || (rest == half && digits % 2);
	if (exponent <= 0)
		return sign;
	/* The hidden bit adds one to the exponent, and a carry out of the fraction another. */
	return sign |
	       (exponent >= 0x7fe ? LARGEST : ((uint64_t)(exponent - 1) << FRACTION_BITS) + digits);
}

uint64_t __adddf3(uint64_t a, uint64_t b)
{
	uint64_t large = (a & ~SIGN) < (b & ~SIGN) ? b : a, small = a ^ b ^ large;
	uint64_t digits = digits_of(large) << (SPARE_BITS - 1);
	uint64_t other = digits_of(small) << (SPARE_BITS - 1);

	for (int power = power_of(small); other > 1 && power < power_of(large); power++)
		other = other >> 1 | other % 2;
	digits = (a ^ b) & SIGN ? digits - other : digits + other;
	return rounded(digits ? large & SIGN : a & b & SIGN, digits,
		       power_of(large) - (SPARE_BITS - 1));
}

uint64_t __subdf3(uint64_t a, uint64_t b)
{
	return __adddf3(a, b ^ SIGN);
}

uint64_t __muldf3(uint64_t a, uint64_t b)
{
	const int scale = SPARE_BITS - 1;
	uint64_t product = 0, factor = digits_of(a) << scale;
	bool is_cut = false;

	/* From the lowest digit of b up. It has 53, or none. */
	for (uint64_t digits = digits_of(b); digits; digits >>= 1) {
		is_cut |= product % 2;
		product = (product >> 1) + (digits % 2 ? factor : 0);
	}
	return rounded((a ^ b) & SIGN, product | is_cut,
		       power_of(a) + power_of(b) + FRACTION_BITS - scale);
}

uint64_t __divdf3(uint64_t a, uint64_t b)
{
	const int steps = 62;
	uint64_t quotient = 0, rest = digits_of(a), divisor = digits_of(b);

	if (!divisor)
		return ((a ^ b) & SIGN) | LARGEST;
	for (int step = 0; step <= steps; step++, rest <<= 1) {
		quotient = quotient << 1 | (rest >= divisor);
		rest -= rest >= divisor ? divisor : 0;
	}
	return rounded((a ^ b) & SIGN, quotient | (rest != 0), power_of(a) - power_of(b) - steps);
}

uint64_t __floatundidf(uint64_t value)
{
	return rounded(0, value, 0);
}

uint64_t __floatunsidf(uint32_t value)
{
	return rounded(0, value, 0);
}

uint64_t __floatsidf(int32_t value)
{
	return value < 0 ? rounded(SIGN, -(uint32_t)value, 0) : rounded(0, (uint32_t)value, 0);
}

uint64_t __fixunsdfdi(uint64_t a)
{
	int power = power_of(a);

	if (a & SIGN || power < -FRACTION_BITS)
		return 0;
	if (power > SPARE_BITS)
		return UINT64_MAX;
	return power < 0 ? digits_of(a) >> -power : digits_of(a) << power;
}

/* Below, at or above zero as `a` is below, at or above `b`. */
int __ledf2(uint64_t a, uint64_t b)
{
	uint64_t difference = __subdf3(a, b);

	return !(difference & ~SIGN) ? 0 : difference & SIGN ? -1 : 1;
}
