/* Stands in for this folder in a build without it. */
#include "cmd/boot/boot.h"

void boot_take_over(char **argv)
{
	(void)argv;
}
