#include "host/output/perfetto/boot_load.h"

#define PARTS 1000

static void put_slice(struct tracks *tracks, const char *name, uint64_t start, uint64_t end)
{
	uint64_t track = tracks_of_machine(tracks, start, end);

	tracks_put(tracks, track, SLICE_BEGIN, start, name, NULL);
	tracks_put(tracks, track, SLICE_END, end, NULL, NULL);
}

/* In the order of time, slices share the machine's tracks. */
static void put_slices(struct tracks *tracks, struct timeline *timeline)
{
	struct kernel_step *steps = timeline->kernel.steps.items;
	const struct boot_gap *gaps = timeline->gaps.spans.items;

	for (size_t i = 0; i < timeline->gaps.spans.count; i++)
		put_slice(tracks, "not sampled", gaps[i].start, gaps[i].end);
	kernel_steps_sort_by_start(steps, timeline->kernel.steps.count);
	for (size_t i = 0; i < timeline->kernel.steps.count; i++) {
		if (steps[i].of_module)
			put_slice(tracks, steps[i].label, steps[i].start,
				  steps[i].start + steps[i].duration);
	}
}

void boot_load_put(struct tracks *tracks, struct timeline *timeline)
{
	static const char *const names[] = { "CPU use, %", "I/O wait, %", "disks, MiB/s" };

	timeline_complete(timeline);
	put_slices(tracks, timeline);

	struct load *loads = timeline_load(timeline, PARTS);
	uint64_t step = (timeline->to - timeline->from) / PARTS;
	unsigned known = timeline->is_polled ? 1U + timeline->knows_waits : COUNT_OF(names);

	for (unsigned number = 0; step && number < known; number++) {
		uint64_t track = tracks_of_counter(tracks, number, names[number], timeline->from);
		double last = -1;

		for (size_t part = 0; part <= PARTS; part++) {
			const double values[] = { 100 * loads[part].cpu / timeline->cpus,
						  100 * loads[part].io_wait / timeline->cpus,
						  loads[part].disk / MIB };

			if (values[number] != last)
				tracks_put_value(tracks, track, timeline->from + part * step,
						 values[number]);
			last = values[number];
		}
	}
	free(loads);
}
