/*
 * Usage: wide_jit FUNCTIONS DEPTH GENERATIONS MILLISECONDS [fork]
 *
 * A JIT whose every stack goes through DEPTH functions, chosen at random. Each generation gives all
 * functions new names, GENERATION_NUMBER_..., and the thread the name GENERATION: gen1, gen2 and so
 * on. It then runs for MILLISECONDS. With `fork`, a child does the running. `jit.map` links to the
 * map. Build it with frame pointers.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu_budget.h"

#define SPACING 64

typedef void step(long depth);
typedef void jitted(long depth, step *next);

static char *code;
static long functions;

/* It refers to nothing, so a copy of its bytes runs anywhere. */
__attribute__((used, section("calling"))) static void call(long depth, step *next)
{
	next(depth);
	__asm__ volatile("");
}

extern const char __start_calling[], __stop_calling[];

static void descend(long depth)
{
	if (depth)
		((jitted *)(code + random() % functions * SPACING))(depth - 1, descend);
	else
		for (volatile int i = 0; i < 50000; i++)
			continue;
	__asm__ volatile("");
}

static void run(long depth, long milliseconds)
{
	for (struct cpu_budget budget = cpu_budget(milliseconds); cpu_budget_lasts(&budget);)
		descend(depth);
}

int main(int argc, char **argv)
{
	char name[64];

	if (argc < 5)
		return 2;
	functions = strtol(argv[1], NULL, 10);
	code = mmap(NULL, (size_t)functions * SPACING, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	snprintf(name, sizeof(name), "/tmp/perf-%d.map", getpid());
	unlink("jit.map");

	FILE *map = fopen(name, "w");

	if (!map || code == MAP_FAILED || symlink(name, "jit.map") < 0)
		return 3;
	for (long i = 0; i < functions; i++)
		memcpy(code + i * SPACING, __start_calling,
		       (uintptr_t)__stop_calling - (uintptr_t)__start_calling);
	__builtin___clear_cache(code, code + functions * SPACING);
	for (long generation = 1; generation <= strtol(argv[3], NULL, 10); generation++) {
		snprintf(name, sizeof(name), "gen%ld", generation);
		/* A line is dated only to within a tick, so nothing runs around it. */
		usleep(50000);
		for (long i = 0; i < functions; i++)
			fprintf(map, "%lx %x %s_%ld_%08lx\n", (unsigned long)(code + i * SPACING),
				SPACING, name, i, random());
		fflush(map);
		prctl(PR_SET_NAME, name);
		usleep(50000);
		if (argc > 5 && fork()) {
			wait(NULL);
			continue;
		}
		run(strtol(argv[2], NULL, 10), strtol(argv[4], NULL, 10));
		if (argc > 5)
			_exit(0);
	}
	return 0;
}
