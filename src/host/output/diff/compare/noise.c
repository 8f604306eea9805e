#include "host/output/diff/compare/noise.h"

#include <math.h>

#include "base/heap.h"

/*
 * Two runs of one program differ by more than counting explains, since caches, the layout of memory
 * and other programs differ. These are allowances for one run on each side. Any function, hot or
 * cold, may move by SHARE_DRIFT of the whole, and the machine's speed by SPEED_DRIFT.
 */
#define SHARE_DRIFT 0.015
#define SPEED_DRIFT 0.1

#define LEAST_RISK 1e-15

void basis_start(struct basis *basis, const struct run_counts *counts, bool absolute)
{
	*basis = (struct basis){ .counts = *counts,
				 .absolute = absolute,
				 .run_weights = heap_zeroed(run_count(counts), sizeof(double)) };
}

void basis_add(struct basis *basis, uint32_t run, const struct amount *amount)
{
	basis->run_weights[run] += amount->weight;
	amount_add(&basis->sides[side_of_run(&basis->counts, run)], amount);
}

void basis_free(struct basis *basis)
{
	free(basis->run_weights);
}

void figure_add(struct figure *figure, const struct basis *basis, uint32_t run,
		const struct amount *amount)
{
	enum side side = side_of_run(&basis->counts, run);
	double so_far = figure->last_run == run ? figure->weight_in_last_run : 0;

	amount_add(&figure->sides[side], amount);
	figure->run_squares[side] += amount->weight * (2 * so_far + amount->weight);
	figure->run_products[side] += amount->weight * basis->run_weights[run];
	figure->last_run = run;
	figure->weight_in_last_run = so_far + amount->weight;
}

static double square(double value)
{
	return value * value;
}

static double runs_of(const struct basis *basis, enum side side)
{
	return (double)basis->counts.of_side[side];
}

static double own_share(const struct figure *figure, const struct basis *basis, enum side side)
{
	double whole = basis->sides[side].weight;

	return whole > 0 ? figure->sides[side].weight / whole : 0;
}

double figure_mean_share(const struct figure *figure, const struct basis *basis)
{
	return (own_share(figure, basis, BEFORE) + own_share(figure, basis, AFTER)) / 2;
}

/* The weight that is 100% on a side. */
static double whole_of(const struct basis *basis, enum side side)
{
	if (!basis->absolute || basis->sides[BEFORE].weight <= 0)
		return basis->sides[side].weight;
	return basis->sides[BEFORE].weight * runs_of(basis, side) / runs_of(basis, BEFORE);
}

/* How many standard deviations a normal value passes, either way, with the chance `risk`. */
static double deviations_for(double risk)
{
	double wanted = log(fmax(risk, LEAST_RISK)), deviations = sqrt(-2 * wanted);

	/* Newton's method on the logarithm of the tail, which is nearly a parabola. */
	for (int step = 0; step < 4; step++) {
		double tail = erfc(deviations / M_SQRT2);
		double slope = sqrt(2 / M_PI) * exp(-square(deviations) / 2) / tail;

		deviations += (log(tail) - wanted) / slope;
	}
	return deviations;
}

/*
 * The variance of the change that comes from counting samples is the greater of two estimates. One
 * takes each side as it is, and knows if the figure's samples are heavier than the rest. The other
 * supposes that nothing changed, so that a side with few samples does not seem sure of a zero.
 */
static double counting_variance_of_shares(const struct figure *figure, const struct basis *basis)
{
	/* As if one more sample had hit the figure, and one more had missed it. */
	double hits = 1, samples = 2, inverse_samples = 0, apart = 0;

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const struct amount *all = &basis->sides[side];
		double share = own_share(figure, basis, side), inside = figure->sides[side].squares;
		/* So many samples of one weight would tell as much. */
		double effective = square(all->weight) / all->squares;

		apart += (square(1 - share) * inside + square(share) * (all->squares - inside)) /
			 square(all->weight);
		hits += share * effective;
		samples += effective;
		inverse_samples += 1 / effective;
	}
	return fmax(apart, hits / samples * (1 - hits / samples) * inverse_samples);
}

static double counting_variance_of_weights(const struct figure *figure, const struct basis *basis)
{
	double apart = 0, mean = 0, mean_samples = 0;

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const struct amount *all = &basis->sides[side];
		double whole = whole_of(basis, side);

		apart += figure->sides[side].squares / square(whole);
		mean += figure->sides[side].weight / whole / 2;
		mean_samples += all->squares / all->weight / whole;
	}
	return fmax(apart, mean * mean_samples);
}

/* The sum over a side's runs of the squared distance from the side's share. */
static double scatter_of(const struct figure *figure, const struct basis *basis, enum side side)
{
	double runs = runs_of(basis, side), share = own_share(figure, basis, side);
	double sum = figure->run_squares[side];

	if (basis->absolute) {
		sum -= square(figure->sides[side].weight) / runs;
	} else {
		size_t first = side == BEFORE ? 0 : basis->counts.of_side[BEFORE];

		sum -= 2 * share * figure->run_products[side];
		for (size_t i = 0; i < basis->counts.of_side[side]; i++)
			sum += square(share * basis->run_weights[first + i]);
	}
	return sum / square(whole_of(basis, side) / runs);
}

/* From 0 to 1, like a share. */
static double noise_of(const struct figure *figure, const struct basis *basis, double risk)
{
	double variance = basis->absolute ? counting_variance_of_weights(figure, basis)
					  : counting_variance_of_shares(figure, basis);
	double inverse_runs = 1 / runs_of(basis, BEFORE) + 1 / runs_of(basis, AFTER);
	double freedom = (double)run_count(&basis->counts) - 2, drift = SHARE_DRIFT;

	if (freedom > 0) {
		double seen =
			(scatter_of(figure, basis, BEFORE) + scatter_of(figure, basis, AFTER)) /
			freedom * inverse_runs;

		/* Few runs tell their scatter badly, so it is widened much as by Student's t. */
		variance += fmax(seen - variance, 0) * square(1 + 2 / freedom);
	}
	if (basis->absolute)
		drift = hypot(drift, SPEED_DRIFT * own_share(figure, basis, BEFORE));
	return sqrt(square(deviations_for(risk)) * variance + square(drift) * inverse_runs / 2);
}

struct share_change figure_change(const struct figure *figure, const struct basis *basis,
				  double risk)
{
	struct share_change change = { .noise = INFINITY };

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		if (whole_of(basis, side) > 0)
			change.shares[side] =
				100 * figure->sides[side].weight / whole_of(basis, side);
	}
	change.points = change.shares[AFTER] - change.shares[BEFORE];
	if (basis_has_both_sides(basis))
		change.noise = 100 * noise_of(figure, basis, risk);
	return change;
}
