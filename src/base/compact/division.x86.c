/* The compiler calls these for 64-bit division. libgcc has a whole copy of the method in each. */
#include <stddef.h>
#include <stdint.h>

uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t *remainder);
uint64_t __udivdi3(uint64_t dividend, uint64_t divisor);
uint64_t __umoddi3(uint64_t dividend, uint64_t divisor);
int64_t __divdi3(int64_t dividend, int64_t divisor);

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor)
{
	return __udivmoddi4(dividend, divisor, NULL);
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor)
{
	uint64_t remainder;

	__udivmoddi4(dividend, divisor, &remainder);
	return remainder;
}

int64_t __divdi3(int64_t dividend, int64_t divisor)
{
	uint64_t size = __udivdi3(dividend < 0 ? -(uint64_t)dividend : (uint64_t)dividend,
				  divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor);

	return (int64_t)((dividend ^ divisor) < 0 ? -size : size);
}
