#include "host/output/diff/compare/gate.h"

#include <math.h>

#include "base/text.h"
#include "host/output/diff/compare/wait_growth.h"

#define LISTED_CAUSES 5
#define LISTED_ROWS 3 /* with each kind of limit, for one event */
/* Where --fail-above is 0, what is smaller than this still limits nothing. */
#define LEAST_POINTS 1.0
/* So many times its noise, a growth is not doubted even after one run on each side. */
#define SURE_MULTIPLE 3

int gate_check_keys(const struct sort_keys *keys, struct error *err)
{
	static const char *const unstable[] = { "pid", "tid", "cpu", "line", "address" };

	for (size_t i = 0; i < keys->count; i++) {
		for (size_t k = 0; k < COUNT_OF(unstable); k++) {
			if (text_equal(keys->items[i].name, unstable[k]))
				return fail_usage(err,
						  "--fail-above cannot judge by %s, which differs "
						  "between runs or builds\n"
						  "sort by symbol, module, file or comm",
						  unstable[k]);
		}
	}
	return 0;
}

static bool grew_too_much(const struct gate *gate, const struct share_change *change)
{
	return points_exceed(change->points, fmax(gate->points, change->noise));
}

static bool could_hide_growth(const struct gate *gate, double points)
{
	return points_exceed(points, gate->points > 0 ? gate->points : LEAST_POINTS);
}

static void judge_rows(struct gate *gate, const struct comparison *comparison,
		       const struct compared_event *event)
{
	size_t new_callers = 0, lumps = 0;
	struct label_buffer name;

	for (size_t i = 0; i < event->rows.count; i++) {
		const struct compared_row *row = &event->rows.items[i];

		if (grew_too_much(gate, &row->self))
			*VECTOR_ADD(&gate->causes) = (struct gate_cause){ event, row, &row->self };
		else if (grew_too_much(gate, &row->total) && !row->is_new)
			*VECTOR_ADD(&gate->causes) = (struct gate_cause){ event, row, &row->total };
		else if (grew_too_much(gate, &row->total) && new_callers++ < LISTED_ROWS)
			sentences_add(&gate->limits,
				      "%.200s is new, and has %.2f%% with its callees. That is not "
				      "counted, since a renamed caller looks the same.",
				      comparison_row_name(comparison, row, &name),
				      row->total.shares[AFTER]);
		if ((row->kind == ROW_LUMP || row->kind == ROW_POOL) &&
		    could_hide_growth(gate, row->self.shares[AFTER]) && lumps++ < LISTED_ROWS)
			sentences_add(
				&gate->limits,
				"The functions in %.200s, with %.2f%%, were not compared one by "
				"one. Give their files with --sysroot or --debug-dir.",
				comparison_row_name(comparison, row, &name),
				row->self.shares[AFTER]);
	}
}

/* Whether it can be judged. An event that merely never happened on one side is no obstacle. */
static bool check_event(struct gate *gate, const struct comparison *comparison,
			const struct compared_event *event)
{
	const struct event_pairing *pairing = event->pairing;

	if (pairing->other_kind || (pairing->other_unit && comparison->absolute)) {
		sentences_add(&gate->obstacles,
			      "%s and %s count different things. Record one event on both sides.",
			      event->name, pairing->other_name);
		return false;
	}
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		if (pairing->unrecorded[side]) {
			sentences_add(
				&gate->obstacles,
				"%s was not recorded in every run %s. Record it there too, or "
				"choose another with --event.",
				event->name, side_name(side));
			return false;
		}
		if (event->basis.sides[side].weight <= 0)
			sentences_add(&gate->limits, "%s has no samples %s, so it was not judged.",
				      event->name, side_name(side));
	}
	return basis_has_both_sides(&event->basis);
}

static void judge_event(struct gate *gate, const struct comparison *comparison,
			const struct compared_event *event)
{
	size_t other_causes = gate->causes.count;

	judge_rows(gate, comparison, event);
	if (gate->causes.count == other_causes && !comparison->absolute &&
	    !event->pairing->other_unit && grew_too_much(gate, &event->whole))
		sentences_add(&gate->limits,
			      "%s rose by %.0f%% in all, which shares do not show. If the runs did "
			      "the same work, give --absolute.",
			      event->name, event->whole.points);
	if (could_hide_growth(gate, event->detectable))
		sentences_add(&gate->limits,
			      "In %s, a growth of up to %.2f points can hide in noise. Record for "
			      "longer, or give %s runs with --vs.",
			      event->name, event->detectable,
			      run_count(&event->basis.counts) > 2 ? "more" : "several");
	if (change_is_real(&event->cut) && could_hide_growth(gate, fabs(event->cut.points)))
		sentences_add(&gate->limits,
			      "In %s, cut stacks can hide a growth of %.2f points with callees. "
			      "'perflet report' says why they are cut.",
			      event->name, fabs(event->cut.points));
}

static void check_runs(struct gate *gate, const struct comparison *comparison)
{
	const struct run_set *runs = comparison->runs;
	double samples[SIDE_COUNT] = { 0 };

	for (size_t run = 0; run < run_count(&runs->counts); run++) {
		enum side side = side_of_run(&runs->counts, run);
		double count = 0;

		for (size_t i = 0; i < runs->events.count; i++) {
			if (!runs->events.items[i].is_wait)
				count += (double)runs->events.items[i].parts[run].samples;
		}
		if (count == 0)
			sentences_add(&gate->obstacles,
				      "Recording %zu (%s) has no samples. Check the filters, and "
				      "'perflet info' for what was recorded.",
				      run + 1, side_name(side));
		samples[side] += count;
	}
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		double lost = (double)runs->lost[side];
		double percent = 100 * lost / fmax(lost + samples[side], 1);

		if (could_hide_growth(gate, percent))
			sentences_add(
				&gate->limits,
				"%.2f%% of the records %s were lost, which can shift shares by "
				"as much. 'perflet info' gives the causes.",
				percent, side_name(side));
	}
}

static void add_all(struct sentences *to, const struct sentences *from)
{
	for (size_t i = 0; i < from->pool.strings.count; i++)
		sentences_add(to, "%s", from->pool.strings.items[i]);
}

static void describe_causes(struct gate *gate, const struct comparison *comparison)
{
	struct label_buffer name;

	for (size_t i = 0; i < min_size(gate->causes.count, LISTED_CAUSES); i++) {
		const struct gate_cause *cause = &gate->causes.items[i];
		bool several = comparison->events.count > 1;

		sentences_add(&gate->details,
			      "%.200s%s%s grew from %.2f%% to %.2f%%%s%s; noise is %.2f points.",
			      comparison_row_name(comparison, cause->row, &name),
			      cause->row->is_new ? ", which is new," : "",
			      cause->change == &cause->row->total ? " with its callees" : "",
			      cause->change->shares[BEFORE], cause->change->shares[AFTER],
			      several ? " of " : "", several ? cause->event->name : "",
			      cause->change->noise);
	}
	if (gate->causes.count > LISTED_CAUSES)
		sentences_add(&gate->details, "%zu more grew; --json lists all.",
			      gate->causes.count - LISTED_CAUSES);
	for (size_t i = 0; i < gate->causes.count && !comparison->absolute; i++) {
		const struct compared_event *event = gate->causes.items[i].event;

		if (!event->pairing->other_unit && event->whole.points < 0 &&
		    change_is_real(&event->whole))
			sentences_add(&gate->details,
				      "%s fell by %.0f%% in all, so a share may have grown because "
				      "others shrank. --absolute compares time spent.",
				      event->name, -event->whole.points);
	}
}

/* One run on each side cannot tell a regression from a program whose runs differ a lot. */
static bool needs_more_runs(const struct gate *gate, const struct comparison *comparison)
{
	for (size_t i = 0; i < gate->causes.count; i++) {
		const struct share_change *change = gate->causes.items[i].change;

		if (change->points > SURE_MULTIPLE * change->noise)
			return false;
	}
	return gate->causes.count && run_count(&comparison->runs->counts) == 2;
}

static void describe(struct gate *gate, const struct comparison *comparison)
{
	size_t count = gate->causes.count;
	const char *plural = gate->points == 1 ? "" : "s";

	if (gate->result == GATE_NOT_COMPARED)
		text_copy(gate->headline, sizeof(gate->headline),
			  "The gate could not compare the recordings.");
	else if (gate->result == GATE_FAILED)
		text_format(
			gate->headline, sizeof(gate->headline),
			"The gate failed: %zu row%s grew by more than both %g point%s and noise.",
			count, count == 1 ? "" : "s", gate->points, plural);
	else
		text_format(
			gate->headline, sizeof(gate->headline),
			"The gate passed%s: nothing grew by more than both %g point%s and noise.",
			gate->limits.pool.strings.count ? " with limits" : "", gate->points,
			plural);
	describe_causes(gate, comparison);
	if (needs_more_runs(gate, comparison))
		sentences_add(&gate->details,
			      "Some programs vary this much from run to run. Several "
			      "runs on each side of --vs would tell.");
	add_all(&gate->details, &gate->obstacles);
	add_all(&gate->details, &gate->limits);
}

void gate_judge(struct gate *gate, const struct comparison *comparison, double points, bool faulty)
{
	size_t judged = 0;

	*gate = (struct gate){ .points = points };
	/* A run that lacks its last phases has other shares, so even a growth would mean nothing.
	 */
	if (faulty)
		sentences_add(&gate->obstacles,
			      "A recording is cut short or damaged. Record or copy it again.");
	check_runs(gate, comparison);

	bool runs_are_whole = !gate->obstacles.pool.strings.count;

	for (size_t i = 0; runs_are_whole && i < comparison->events.count; i++) {
		if (check_event(gate, comparison, &comparison->events.items[i])) {
			judge_event(gate, comparison, &comparison->events.items[i]);
			judged++;
		}
	}
	wait_growth_tell(comparison, points, &gate->limits);
	if (!judged && !gate->obstacles.pool.strings.count)
		sentences_add(&gate->obstacles, "No event has samples on both sides. Record one "
						"event on both, and for longer.");
	if (gate->causes.count)
		gate->result = GATE_FAILED;
	else if (gate->obstacles.pool.strings.count)
		gate->result = GATE_NOT_COMPARED;
	describe(gate, comparison);
}

void gate_free(struct gate *gate)
{
	free(gate->causes.items);
	string_pool_free(&gate->obstacles.pool);
	string_pool_free(&gate->limits.pool);
	string_pool_free(&gate->details.pool);
}
