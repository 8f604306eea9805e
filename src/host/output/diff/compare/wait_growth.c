#include "host/output/diff/compare/wait_growth.h"

#include <math.h>

#include "base/units.h"

/* Waits depend on the rest of the machine, so they vary far more than shares of samples do. */
#define WAIT_DRIFT_POINTS 25

static double mean_time(const struct run_set *runs, const struct run_event *event, enum side side)
{
	double sum = 0;

	for (size_t run = 0; run < run_count(&runs->counts); run++)
		sum += side_of_run(&runs->counts, run) == side ? event->parts[run].time : 0;
	return sum / (double)runs->counts.of_side[side];
}

void wait_growth_tell(const struct comparison *comparison, double points,
		      struct sentences *sentences)
{
	const struct run_set *runs = comparison->runs;
	double on_cpu = 0;

	for (size_t i = 0; i < runs->events.count; i++) {
		if (!runs->events.items[i].is_asleep)
			on_cpu = fmax(on_cpu, mean_time(runs, &runs->events.items[i], BEFORE));
	}
	for (size_t i = 0; i < runs->events.count; i++) {
		const struct run_event *event = &runs->events.items[i];
		const bool *unrecorded = comparison->levels.pairings[i].unrecorded;
		double before = mean_time(runs, event, BEFORE),
		       after = mean_time(runs, event, AFTER);

		if (event->is_wait && !unrecorded[BEFORE] && !unrecorded[AFTER] &&
		    100 * (after - before) > fmax(points, WAIT_DRIFT_POINTS) * (on_cpu + before))
			sentences_add(
				sentences,
				"The waits of %s rose from %s to %s a run. They have no rows, "
				"and are not judged; the graph of -o shows where.",
				event->name, format_duration((uint64_t)fmin(before, 0x1p63)).text,
				format_duration((uint64_t)fmin(after, 0x1p63)).text);
	}
}
