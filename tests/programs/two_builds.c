/* Spins in two functions. With -DCHANGED, one of them has other instructions. */
#include <time.h>

static volatile unsigned long value;

static inline __attribute__((always_inline)) void inlined(void)
{
	value = value * 3 + 1;
}

__attribute__((noinline)) static void kept(void)
{
	for (int i = 0; i < 100000; i++)
		inlined();
}

__attribute__((noinline)) static void edited(void)
{
	for (int i = 0; i < 100000; i++) {
		value ^= value >> 3;
#ifdef CHANGED
		value += (unsigned long)i;
#endif
	}
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10) {
		kept();
		edited();
	}
	return 0;
}
