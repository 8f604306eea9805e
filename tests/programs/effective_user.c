/* Spins for 300 ms of CPU time, and prints its effective user's id. */
#include <stdio.h>
#include <unistd.h>

#include "cpu_budget.h"

int main(void)
{
	for (struct cpu_budget budget = cpu_budget(300); cpu_budget_lasts(&budget);) {
		for (volatile int i = 0; i < 20000; i++)
			continue;
	}
	printf("%d\n", (int)geteuid());
	return 0;
}
