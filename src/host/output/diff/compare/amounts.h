/* What is compared: runs of a program on two sides, and what their samples weigh. */
#ifndef HOST_OUTPUT_DIFF_COMPARE_AMOUNTS_H
#define HOST_OUTPUT_DIFF_COMPARE_AMOUNTS_H

#include "base/common.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

/* Each input is one run. They are numbered from 0, and those of BEFORE come first. */
struct run_counts {
	size_t of_side[SIDE_COUNT];
};

static inline size_t run_count(const struct run_counts *counts)
{
	return counts->of_side[BEFORE] + counts->of_side[AFTER];
}

static inline enum side side_of_run(const struct run_counts *counts, size_t run)
{
	return run < counts->of_side[BEFORE] ? BEFORE : AFTER;
}

static inline const char *side_name(enum side side)
{
	return side == BEFORE ? "before" : "after";
}

/* Some samples, each weighing its period; or some waits, each weighing its duration. */
struct amount {
	uint64_t samples;
	double weight;
	double squares; /* the sum of each one's weight squared */
};

static inline void amount_add(struct amount *sum, const struct amount *part)
{
	sum->samples += part->samples;
	sum->weight += part->weight;
	sum->squares += part->squares;
}

#endif
