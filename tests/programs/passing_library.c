/* Usage: passing_library LIBRARY. For each byte that it reads it loads swapped_library.c, runs it
 * for 100 ms, unloads it and prints a line. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
	while (argc == 2 && getchar() != EOF) {
		void *library = dlopen(argv[1], RTLD_NOW);
		void (*const *functions)(void) = dlsym(library, "functions");

		for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
			functions[0]();
		dlclose(library);
		dprintf(1, "done\n");
	}
	return 0;
}
