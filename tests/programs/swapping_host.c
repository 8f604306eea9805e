/*
 * Usage: swapping_host FIRST SECOND MILLISECONDS swap|point
 *
 * A process with too many mappings to describe, which runs two builds of swapped_library.c: FIRST
 * under in_first(), and SECOND under in_second(). With `swap` they take turns at one address. With
 * `point` both stay, SECOND runs only at the end, and the stack is full of scattered pointers. It
 * prints a line when it is ready, and starts once it has read one.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "cpu_budget.h"

#define KEEP __attribute__((noinline, noclone, no_icf))
#define MAPPINGS 15000L
#define POINTERS 700
#define LAST_MILLISECONDS 40 /* several times as long as a sampler takes to read the mappings */

typedef void (*const *table)(void);

static unsigned turn;

KEEP static void in_first(table functions)
{
	for (int i = 0; i < 40; i++)
		functions[turn++ / 6 % 64]();
}

KEEP static void in_second(table functions)
{
	for (int i = 0; i < 40; i++)
		functions[turn++ / 6 % 64]();
}

static table functions_of(void *library)
{
	return library ? dlsym(library, "functions") : (exit(3), NULL);
}

static void swap(char **paths, long milliseconds)
{
	for (struct cpu_budget budget = cpu_budget(milliseconds); cpu_budget_lasts(&budget);) {
		for (int i = 0; i < 2; i++) {
			void *library = dlopen(paths[i], RTLD_NOW);

			(i ? in_second : in_first)(functions_of(library));
			dlclose(library);
		}
	}
}

KEEP static void point(table first, table second, long milliseconds)
{
	volatile uintptr_t pointers[POINTERS];

	for (struct cpu_budget budget = cpu_budget(milliseconds); cpu_budget_lasts(&budget);) {
		for (int i = 0; i < POINTERS; i++)
			pointers[i] = 0x10000000 + (uintptr_t)random() % 0x40000 * 4096;
		first[turn++ % 64]();
	}
	for (struct cpu_budget budget = cpu_budget(LAST_MILLISECONDS); cpu_budget_lasts(&budget);)
		in_second(second);
	(void)pointers;
}

int main(int argc, char **argv)
{
	if (argc < 5)
		return 2;

	int points = argv[4][0] == 'p';
	table first = points ? functions_of(dlopen(argv[1], RTLD_NOW)) : NULL;
	table second = points ? functions_of(dlopen(argv[2], RTLD_NOW)) : NULL;
	char *area = mmap(NULL, 8192 * MAPPINGS, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (long i = 0; i < MAPPINGS; i++)
		mprotect(area + 8192 * i, 4096, PROT_READ | PROT_EXEC);
	puts("ready");
	fflush(stdout);
	getchar();
	if (points)
		point(first, second, strtol(argv[3], NULL, 10));
	else
		swap(argv + 1, strtol(argv[3], NULL, 10));
	puts("done");
	fflush(stdout);
	getchar();
	return 0;
}
