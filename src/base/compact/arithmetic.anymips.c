/*
 * What the compiler calls where MIPS32 has no instruction. Debian's libgcc is built for release 2
 * and an FPU, so no part of it may be linked. These use none of the operations that they provide.
 */
#include <stdint.h>

#define HIGH(value) ((uint32_t)((value) >> 32))
#define JOINED(high, low) ((uint64_t)(high) << 32 | (uint32_t)(low))

uint64_t __ashldi3(uint64_t value, int shift);
uint64_t __lshrdi3(uint64_t value, int shift);
int64_t __ashrdi3(int64_t value, int shift);
uint32_t __bswapsi2(uint32_t value);
uint64_t __bswapdi2(uint64_t value);
int __ctzdi2(uint64_t value);
int __popcountdi2(uint64_t value);
uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t *remainder);

uint64_t __ashldi3(uint64_t value, int shift)
{
	uint32_t low = (uint32_t)value;

	if (shift >= 32)
		return JOINED(low << (shift - 32), 0);
	return JOINED(HIGH(value) << shift | low >> 1 >> (31 - shift), low << shift);
}

uint64_t __lshrdi3(uint64_t value, int shift)
{
	uint32_t high = HIGH(value);

	if (shift >= 32)
		return high >> (shift - 32);
	return JOINED(high >> shift, (uint32_t)value >> shift | high << 1 << (31 - shift));
}

int64_t __ashrdi3(int64_t value, int shift)
{
	uint64_t sign = value < 0 ? UINT64_MAX : 0;

	return (int64_t)(__lshrdi3((uint64_t)value ^ sign, shift) ^ sign);
}

uint32_t __bswapsi2(uint32_t value)
{
	uint32_t pairs = value << 16 | value >> 16;

	__asm__("" : "+r"(pairs)); /* or the compiler would see the swap, and call this */
	return (pairs & 0xff00ff) << 8 | (pairs >> 8 & 0xff00ff);
}

uint64_t __bswapdi2(uint64_t value)
{
	return JOINED(__bswapsi2((uint32_t)value), __bswapsi2(HIGH(value)));
}

int __ctzdi2(uint64_t value)
{
	return 63 - __builtin_clzll(value & -value);
}

static uint32_t count_in_nibbles(uint32_t word)
{
	word -= word >> 1 & 0x55555555;
	return (word & 0x33333333) + (word >> 2 & 0x33333333);
}

int __popcountdi2(uint64_t value)
{
	uint32_t nibbles = count_in_nibbles((uint32_t)value) + count_in_nibbles(HIGH(value));

	return (int)(((nibbles & 0x0f0f0f0f) + (nibbles >> 4 & 0x0f0f0f0f)) * 0x01010101 >> 24);
}

/* Long division, with one step for each bit that the quotient can have. */
uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t *remainder)
{
	uint64_t quotient = 0;

	if (!HIGH(dividend | divisor)) {
		quotient = (uint32_t)dividend / (uint32_t)divisor;
		dividend = (uint32_t)dividend % (uint32_t)divisor;
	} else if (dividend >= divisor) {
		int steps = __builtin_clzll(divisor) - __builtin_clzll(dividend);

		for (divisor = __ashldi3(divisor, steps); steps-- >= 0; divisor >>= 1) {
			quotient <<= 1;
			if (dividend >= divisor) {
				dividend -= divisor;
				quotient++;
			}
		}
	}
	if (remainder)
		*remainder = dividend;
	return quotient;
}
