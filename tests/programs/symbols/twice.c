/* Maps the page of its own file that holds far_work() a second time, as Node.js does its builtins.
 */
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "spin.h"

extern char __executable_start[]; /* NOLINT: the linker's name */

static KEEP __attribute__((aligned(4096))) long far_work(long count)
{
	volatile long sum = 0;

	while (count--)
		sum += count;
	return sum;
}

int main(void)
{
	char *copy = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			  open("/proc/self/exe", O_RDONLY), (char *)far_work - __executable_start);

	while (clock() < CLOCKS_PER_SEC / 10)
		((long (*)(long))copy)(1000000);
	return 0;
}
