/* Apart from compare_avx2.c, where the compiler may use AVX2 for anything. */
#include <cpuid.h>

#include "arch/compare.h"

#define SAVES_VECTORS 6 /* in XCR0: the kernel saves the SSE and the AVX registers */

bool compare_cpu_has_wide_vectors(void)
{
	unsigned ax;
	unsigned bx;
	unsigned cx;
	unsigned dx;

	if (!__get_cpuid(1, &ax, &bx, &cx, &dx) || !(cx & bit_OSXSAVE))
		return false;
	__asm__("xgetbv" : "=a"(ax), "=d"(dx) : "c"(0));
	return (ax & SAVES_VECTORS) == SAVES_VECTORS &&
	       __get_cpuid_count(7, 0, &ax, &bx, &cx, &dx) && bx & bit_AVX2;
}
