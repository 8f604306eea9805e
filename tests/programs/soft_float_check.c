/* Compares the helpers of scripts/guest_runner/soft_float.c with this machine's own arithmetic. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t __adddf3(uint64_t a, uint64_t b), __subdf3(uint64_t a, uint64_t b);
uint64_t __muldf3(uint64_t a, uint64_t b), __divdf3(uint64_t a, uint64_t b);
uint64_t __floatdidf(int64_t a), __floatundidf(uint64_t a), __fixdfdi(uint64_t a);
uint64_t __extendsfdf2(uint32_t a);
uint32_t __truncdfsf2(uint64_t a);
int __ltdf2(uint64_t a, uint64_t b), __gedf2(uint64_t a, uint64_t b);

static double number(uint64_t bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static int is_same(uint64_t bits, double expected)
{
	if (isnan(expected))
		return isnan(number(bits));
	return number(bits) == expected && !signbit(number(bits)) == !signbit(expected);
}

/* Often with few digits, and with an exponent that is near 0 or near an end of the range. */
static uint64_t random_bits(void)
{
	static const uint64_t exponents[] = { 0, 880, 1000, 1023, 1023, 1060, 2044 };
	uint64_t bits = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
	uint64_t exponent = exponents[lrand48() % 7] + lrand48() % 4;

	if (lrand48() % 2)
		bits &= ~0ULL << lrand48() % 56;
	return lrand48() % 4 ? (bits & ~(0x7ffULL << 52)) | exponent << 52 : bits;
}

int main(void)
{
	int checked = 0;

	for (; checked < 300000; checked++) {
		uint64_t a = random_bits(), b = random_bits();
		double x = number(a), y = number(b);

		if (!is_same(__adddf3(a, b), x + y) || !is_same(__subdf3(a, b), x - y) ||
		    !is_same(__muldf3(a, b), x * y) || !is_same(__divdf3(a, b), x / y) ||
		    !is_same(__floatdidf((int64_t)a), (double)(int64_t)a) ||
		    !is_same(__floatundidf(a), (double)a) ||
		    !is_same(__extendsfdf2(__truncdfsf2(a)), (float)x) ||
		    (__ltdf2(a, b) < 0) != (x < y) || (__gedf2(a, b) >= 0) != (x >= y) ||
		    (fabs(x) < 0x1p63 && (int64_t)__fixdfdi(a) != (int64_t)x)) {
			printf("wrong for %a and %a\n", x, y);
			return 1;
		}
	}
	printf("%d pairs\n", checked);
	return 0;
}
