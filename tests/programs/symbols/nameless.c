/*
 * Static functions of the kinds that are hard to tell apart without names or tables. Built with
 * SHIFTED, all of them move; with CHANGED, `spin` is another function at the same address.
 */
#include <stdlib.h>

#define APART static __attribute__((noinline, noipa))

static volatile long sink;
static volatile double real;

#ifdef SHIFTED
APART __attribute__((used)) void extra(void)
{
	sink = sink * sink + sink / 3;
}
#endif

APART void spin(long count)
{
	for (long i = 0; i < count; i++)
#ifdef CHANGED
		sink ^= i;
#else
		sink += i;
#endif
}

APART long choose(long what)
{
	switch (what) {
	case 0:
		return sink + 3;
	case 1:
		return sink * 5;
	case 2:
		return sink >> 2;
	case 3:
		return sink ^ 9;
	case 4:
		return -sink;
	case 5:
		return sink | 64;
	default:
		return 0;
	}
}

APART void with_constants(void)
{
	real = real * 1.23456789 + 98765.4321;
}

APART void gives_up(long status)
{
	sink = choose(status);
	exit((int)status);
}

APART void only_pointed_at(long count)
{
	spin(count);
	sink++;
}

APART void only_jumped_to(long count)
{
	sink -= count;
}

APART void ends_with_a_jump(long count)
{
	with_constants();
	only_jumped_to(count + sink);
}

static void (*volatile pointer)(long) = only_pointed_at;

int main(int count, char **arguments)
{
	(void)arguments;
	pointer(100000000);
	ends_with_a_jump(choose(count));
	gives_up(0);
}
