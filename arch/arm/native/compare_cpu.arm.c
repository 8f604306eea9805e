/* Apart from compare_neon.arm.c, where the compiler may use NEON for anything. */
#include <sys/auxv.h>

#include "arch/compare.h"

#define HAS_NEON (1 << 12) /* the kernel's HWCAP_NEON, which each C library names differently */

bool compare_cpu_has_vectors(void)
{
	return getauxval(AT_HWCAP) & HAS_NEON;
}
