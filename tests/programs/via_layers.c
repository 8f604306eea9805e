/*
 * Three modules from one file: main() in the program calls middle() in one library, which calls
 * leaf() in another. All the time goes to leaf(), so the other two show only as callers.
 *
 * The program spends the milliseconds of its argument, and says "started" after the first 100.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cpu_budget.h"

void leaf(long milliseconds);
void middle(long milliseconds);

#if defined(LEAF)
void leaf(long milliseconds)
{
	static volatile unsigned sink;

	for (struct cpu_budget budget = cpu_budget(milliseconds); cpu_budget_lasts(&budget);) {
		for (unsigned i = 0; i < 500000; i++)
			sink += i;
	}
}
#elif defined(MIDDLE)
void middle(long milliseconds)
{
	leaf(milliseconds);
	__asm__ volatile("");
}
#elif !defined(IDLE)
#include <unistd.h>

int main(int argc, char **argv)
{
	middle(100);
	puts("started");
	fflush(stdout);
	/* Mostly asleep, so that a test which waits costs little. */
	for (long left = argc > 1 ? atol(argv[1]) : 0; left > 0; left -= 10) {
		middle(10);
		usleep(50000);
	}
	return 0;
}
#endif
