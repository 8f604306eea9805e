/* Comparing a stack dump with its shadow, with the widest instructions that this CPU has. */
#ifndef ARCH_COMPARE_H
#define ARCH_COMPARE_H

#include "base/common.h"

/* How many bytes `a` and `b` start with in common. Neither need be aligned. */
typedef size_t compare_function(const uint8_t *a, const uint8_t *b, size_t size);

compare_function *compare_choose(void);
compare_function compare_portable;

/* These are in an architecture's native/ folder, if it has them. On ARMv5 a vector is a word. */
OPTIONAL compare_function compare_vectors;

/* Absent where every CPU of the architecture can run compare_vectors(). */
OPTIONAL bool compare_cpu_has_vectors(void);

/* The same pair, where some CPUs have wider vectors. */
OPTIONAL compare_function compare_wide_vectors;
OPTIONAL bool compare_cpu_has_wide_vectors(void);

#endif
