/*
 * Usage: stack_ends ended|smashed
 *
 * Spins on a stack of its own, in memory that earlier samples saw full of data. The outermost
 * return address is a zero, as a coroutine library leaves it, or more of that data. For x86_64.
 */
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone, used))

KEPT static void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 16; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

KEPT static void entry(void)
{
	spin();
	_exit(0);
}

int main(int count, char **arguments)
{
	_Alignas(16) unsigned long stack[2048];

	memset(stack, 'x', sizeof(stack));
	__asm__ volatile("" : : "r"(stack) : "memory");
	spin();
	if (count == 2 && strcmp(arguments[1], "ended") == 0)
		stack[2047] = 0;
	__asm__ volatile("mov %0, %%rsp; jmp entry" : : "r"(&stack[2047]) : "memory");
	return 1;
}
