#include "device/kernel/sysfs.h"

#include <stdlib.h>

const char *sysfs_root(void)
{
	const char *root = getenv("PERFLET_SYSFS");

	return root && *root ? root : "/sys";
}
