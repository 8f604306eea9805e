/* MIPS divides by way of one function too, which arithmetic.anymips.c has. */
#include "base/compact/division.x86.c" // NOLINT(bugprone-suspicious-include)

int64_t __moddi3(int64_t dividend, int64_t divisor);

int64_t __moddi3(int64_t dividend, int64_t divisor)
{
	return dividend - __divdi3(dividend, divisor) * divisor;
}
