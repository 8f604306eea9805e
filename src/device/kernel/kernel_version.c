#include "device/kernel/kernel_version.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static uint32_t parse_version(char *next)
{
	uint32_t version = 0;

	for (int part = 0; part < 3; part++)
		version = version << 8 |
			  (uint32_t)min_u64(strtoul(next + (*next == '.'), &next, 10), 255);
	return version;
}

uint32_t kernel_version(void)
{
	struct utsname system = { 0 };

	uname(&system);

	/* Debian's release is 6.1.0-N through all updates. Its version ends in "Debian 6.1.176-1".
	 */
	char *debian = strstr(system.version, "Debian ");
	uint32_t version = parse_version(system.release);
	uint32_t exact = debian ? parse_version(debian + strlen("Debian ")) : 0;

	return exact >> 8 == version >> 8 ? exact : version;
}
