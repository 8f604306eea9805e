/* Short enough to be stepped through, with each kind of function that a frame pointer chain skips.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "phases.h"

static volatile int total;

FUNCTION int compare(const void *a, const void *b)
{
	KEEP(leaf(2));
	return *(const int *)a - *(const int *)b;
}

FUNCTION void uses_library(void)
{
	static const char *volatile text = "some text";
	int numbers[] = { 2, 1 };

	total += (int)strlen(text);
	qsort(numbers, 2, sizeof(int), compare);
	KEEP(numbers);
}

FUNCTION void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		recurse(depth - 1);
	else
		KEEP(leaf(1));
	KEEP(&depth);
}

FUNCTION void small_frame(void)
{
	recurse(3);
	total++;
}

/* Larger than the dump. */
FUNCTION void large_frame(void)
{
	char room[2000];

	KEEP(room);
	small_frame();
	KEEP(leaf(3));
	KEEP(room);
}

int main(int argc, char **argv)
{
	plan_phases(argc, argv);
	if (phase_time)
		PHASE("chain", large_frame());
	else
		large_frame();
	uses_library();
	_exit(0); /* exit() takes many more steps */
}
