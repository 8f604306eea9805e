#include "host/output/perfetto/boot_load.h"

#define PARTS 1000

void boot_load_put(struct tracks *tracks, struct timeline *timeline)
{
	static const char *const names[] = { "CPU use, %", "I/O wait, %", "disks, MiB/s" };

	timeline_complete(timeline);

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
