/* Sleeps and lock waits have no rows, so a sentence tells when there is much more of them. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_WAIT_GROWTH_H
#define HOST_OUTPUT_DIFF_COMPARE_WAIT_GROWTH_H

#include "host/output/diff/compare/comparison.h"

/* A growth must pass `points` of all the time of a mean run before, on and off the CPU. */
void wait_growth_tell(const struct comparison *comparison, double points,
		      struct sentences *sentences);

#endif
