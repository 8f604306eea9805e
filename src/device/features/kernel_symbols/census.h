/*
 * Notices that modules and BPF programs come and go, by listing them now and then. The kernel has
 * no record for modules, and tells a recording of chosen tasks only of those tasks' programs.
 */
#ifndef DEVICE_FEATURES_KERNEL_SYMBOLS_CENSUS_H
#define DEVICE_FEATURES_KERNEL_SYMBOLS_CENSUS_H

#include "format/kernel_code.h"

/* Start with zeros. */
struct kernel_census {
	uint32_t newest_program; /* the highest id that a BPF program has had */
	uint32_t groups[KERNEL_GROUPS];
};

/* Returns a bit for each group in which code may have given way to other code since the last call.
 */
uint64_t kernel_census_take(struct kernel_census *census);

#endif
