#include "device/kernel/kernel_version.h"

#include <stdlib.h>
#include <sys/utsname.h>

uint32_t kernel_version(void)
{
	struct utsname system = { 0 };
	char *next = system.release;
	uint32_t version = 0;

	uname(&system);
	for (int part = 0; part < 3; part++)
		version = version << 8 |
			  (uint32_t)min_size(strtoul(next + (*next == '.'), &next, 10), 255);
	return version;
}
