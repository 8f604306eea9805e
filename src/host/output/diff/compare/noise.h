/*
 * How much a part of a profile has changed, and how much it may change by chance.
 * docs/comparing.md has the formula and its reasons.
 */
#ifndef HOST_OUTPUT_DIFF_COMPARE_NOISE_H
#define HOST_OUTPUT_DIFF_COMPARE_NOISE_H

#include "host/output/diff/compare/amounts.h"

/*
 * The chance that counting alone makes any one of a list of figures look changed. Each figure gets
 * a part of it by its share, so a thousand cold functions do not blunt the test of a hot one.
 */
#define NOISE_RISK 0.01

/* What shares are taken of. */
struct basis {
	struct run_counts counts;
	bool absolute;	     /* both sides go by the mean run of BEFORE, not each by itself */
	double *run_weights; /* by run */
	struct amount sides[SIDE_COUNT];
};

/* A part of a basis, such as one function's samples. All zeros is an empty one. */
struct figure {
	struct amount sides[SIDE_COUNT];
	/* Sums over the runs of its weight in a run: times that weight, and times the run's own. */
	double run_squares[SIDE_COUNT];
	double run_products[SIDE_COUNT];
	uint32_t last_run;
	double weight_in_last_run;
};

/* In percent. */
struct share_change {
	double shares[SIDE_COUNT];
	double points; /* after less before */
	double noise;  /* infinite if a side has nothing to compare */
};

void basis_start(struct basis *basis, const struct run_counts *counts, bool absolute);
void basis_add(struct basis *basis, uint32_t run, const struct amount *amount);
void basis_free(struct basis *basis);

static inline bool basis_has_both_sides(const struct basis *basis)
{
	return basis->sides[BEFORE].weight > 0 && basis->sides[AFTER].weight > 0;
}

/* The basis must be complete, and a figure's amounts must come in the order of their runs. */
void figure_add(struct figure *figure, const struct basis *basis, uint32_t run,
		const struct amount *amount);

/* From 0 to 1: the mean of its shares of the two sides. */
double figure_mean_share(const struct figure *figure, const struct basis *basis);

/* `risk` is the figure's part of NOISE_RISK. */
struct share_change figure_change(const struct figure *figure, const struct basis *basis,
				  double risk);

/* Whether it is greater than `points`, and not just by rounding. */
static inline bool points_exceed(double change, double points)
{
	return change > points + 1e-9;
}

static inline bool change_is_real(const struct share_change *change)
{
	return points_exceed(change->points, change->noise) ||
	       points_exceed(-change->points, change->noise);
}

#endif
