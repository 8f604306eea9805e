/*
 * Spends most of its time on the line marked HOT. The functions have what makes code hard to list:
 * an inlined call, the table of a switch, and constants among the instructions.
 * Usage: hot_line MILLISECONDS
 */
#include <stdlib.h>
#include <time.h>

#define STIR(x) (((x) ^ (x) >> 7) * 0x2545f491U)

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned warm_up(unsigned sum, unsigned cell)
{
	return STIR(sum + cell); /* WARM */
}

__attribute__((noinline)) unsigned choose(unsigned kind, unsigned sum)
{
	switch (kind % 8) {
	case 0:
		return sum + 0x12345678;
	case 1:
		return sum ^ (unsigned)rand();
	case 2:
		return sum * sink;
	case 3:
		return sum - sink;
	case 4:
		sink = sum;
		return 7;
	case 5:
		return sum << (sink & 7);
	case 6:
		return ~sum | sink;
	default:
		return sum + kind;
	}
}

__attribute__((noinline)) unsigned parse_row(unsigned cells, unsigned sum)
{
	while (cells--) {
		sum = warm_up(sum, cells);		       /* CALL */
		sum = STIR(STIR(STIR(STIR(STIR(STIR(sum)))))); /* HOT */
	}
	return sum;
}

int main(int argc, char **argv)
{
	clock_t end = (clock_t)atoi(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000);
	unsigned sum = 1;

	for (unsigned row = 0; clock() < end; row++)
		sum = choose(row, parse_row(100000 + sink % 2, sum)); /* ROWS */
	return sum == 0 && sink == 1;
}
