/* How busy a process or the machine was, in equal parts of a timeline. */
#include "host/output/boot/timeline.h"

/* A time as a number of parts, from 0 to `count`. */
static double position(const struct timeline *timeline, uint64_t time, size_t count)
{
	if (time <= timeline->from)
		return 0;
	if (time >= timeline->to)
		return (double)count;
	return (double)(time - timeline->from) / (double)(timeline->to - timeline->from) *
	       (double)count;
}

/* How much of a span between two positions is known, as a number of parts. */
static double known_part(const struct timeline *timeline, enum activity activity, double left,
			 double right, size_t count)
{
	double part = (double)(timeline->to - timeline->from) / (double)count;
	struct span span = { timeline->from + (uint64_t)(left * part),
			     timeline->from + (uint64_t)(right * part), activity };

	return (double)timeline_known_time(timeline, span) / part;
}

void timeline_add_load(const struct timeline *timeline, const struct boot_process *process,
		       struct load *loads, size_t count)
{
	for (size_t i = 0; i < process->spans.count; i++) {
		const struct span *span = &process->spans.items[i];
		double start = position(timeline, span->start, count);
		double end = position(timeline, span->end, count);
		bool is_load = span->activity == ACTIVITY_CPU || span->activity == ACTIVITY_IO;

		if (!is_load && !timeline->is_polled)
			continue;
		for (size_t part = (size_t)start; (double)part < end; part++) {
			double left = (double)part > start ? (double)part : start;
			double right = (double)part + 1 < end ? (double)part + 1 : end;

			*(!is_load			   ? &loads[part].asleep
			  : span->activity == ACTIVITY_CPU ? &loads[part].cpu
							   : &loads[part].io_wait) +=
				span->activity == ACTIVITY_IO
					? known_part(timeline, span->activity, left, right, count)
					: right - left;
		}
	}
}

struct load *timeline_load(const struct timeline *timeline, size_t count)
{
	struct load *loads = heap_zeroed(count + 1, sizeof(*loads));
	double seconds = (double)max_u64(timeline->to - timeline->from, 1) / SECOND / (double)count;

	for (size_t id = 0; id < timeline->processes.count; id++)
		timeline_add_load(timeline, &timeline->processes.items[id], loads, count);
	for (size_t i = 0; i < timeline->transfers.count; i++) {
		const struct transfer *transfer = &timeline->transfers.items[i];
		size_t part = (size_t)position(timeline, transfer->time, count);

		loads[part < count ? part : count - 1].disk += (double)transfer->bytes / seconds;
	}
	for (struct load *load = loads; load < loads + count; load++) {
		if (load->cpu > timeline->cpus)
			load->cpu = timeline->cpus;
		if (load->io_wait > timeline->cpus - load->cpu)
			load->io_wait = timeline->cpus - load->cpu;
	}
	return loads;
}
