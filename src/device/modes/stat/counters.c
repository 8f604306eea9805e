#include "device/modes/stat/counters.h"

#include <errno.h>
#include <unistd.h>

static bool counts_threads_by_cpu(const struct stat_counters *counters,
				  const struct event_spec *spec)
{
	return counters->chosen_cpus || spec->has_cpus;
}

static bool belongs(const struct stat_counters *counters, const struct event_spec *spec, int tid,
		    int cpu)
{
	if ((tid == -1) != (spec->uncore || counters->target->kind == TARGET_SYSTEM))
		return false;
	if (cpu == -1)
		return tid != -1 && !counts_threads_by_cpu(counters, spec);
	return (tid == -1 || counts_threads_by_cpu(counters, spec)) &&
	       (!spec->has_cpus || cpu_set_has(&spec->cpus, (unsigned)cpu));
}

/* Gives 0 for a failure that leaves the other counters worth having. */
static int note_failure(struct stat_counters *counters, struct tally *tally, int cpu,
			struct error *err)
{
	if (err->number == ESRCH || (err->number == ENODEV && cpu != -1))
		return 0;
	if (err->usage || tally->opened ||
	    (!event_is_unsupported(err->number) && err->number != ENODEV))
		return -1;
	if (!tally->unsupported && !counters->quiet)
		notify(counters->opener.notifier, "%s", err->text);
	tally->unsupported = true;
	return 0;
}

static int open_counter(struct stat_counters *counters, struct event_spec *spec, size_t row,
			struct event_place place, struct error *err)
{
	bool on_thread = place.pid != -1;

	if (counters->count == MAX_COUNTERS)
		return fail(err, "more than %d counters\nname fewer events, or use -a",
			    MAX_COUNTERS);
	if (counters->target->cgroup_fd >= 0 && !spec->uncore) {
		place.pid = counters->target->cgroup_fd;
		place.cgroup = true;
	}
	spec->attr.inherit = on_thread && counters->inherit && !(spec->settings & SET_NO_INHERIT);
	spec->attr.disabled = on_thread && counters->target->kind == TARGET_COMMAND;
	spec->attr.enable_on_exec = spec->attr.disabled;
	spec->attr.sample_type = spec->attr.sample_period = spec->attr.freq = 0;
	spec->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	int fd = event_open(&counters->opener, spec, &place, err);

	if (fd >= 0)
		counters->items[counters->count++] =
			(struct stat_counter){ fd, (uint16_t)row, true,
					       !on_thread || place.cpu == -1 };
	return fd;
}

/*
 * A thread's counters on single CPUs each claim some of its time on the others as enabled, and not
 * all of it. So an event that follows it everywhere gives that time instead. With -C there is
 * none, since time on other CPUs is not time that multiplexing took.
 */
static int open_timer(struct stat_counters *counters, const struct event_spec *spec, int tid,
		      struct error *err)
{
	struct event_spec timer = { .attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1 },
				    .settings = spec->settings & SET_NO_INHERIT };

	if (tid == -1 || !spec->has_cpus || spec->uncore || spec->sibling || counters->chosen_cpus)
		return 0;
	memcpy(timer.name, spec->name, sizeof(timer.name));
	if (open_counter(counters, &timer, spec->index, (struct event_place){ tid, -1, -1, false },
			 err) < 0)
		return err->number == ESRCH ? 0 : -1;
	counters->items[counters->count - 1].gives_count = false;
	return 0;
}

static int open_place(struct stat_counters *counters, int tid, int cpu, struct error *err)
{
	int group_fds[MAX_EVENTS]; /* by leader: the first member that opened */
	size_t row = 0;

	for (size_t i = 0; i < counters->events->count; i++) {
		struct event_spec *spec = &counters->events->events[i];

		group_fds[i] = -1;
		row = spec->sibling ? row : i;
		if (!belongs(counters, spec, tid, cpu))
			continue;

		struct event_place place = { tid, cpu, group_fds[spec->leader], false };
		int fd = open_counter(counters, spec, row, place, err);

		if (fd < 0 && note_failure(counters, &counters->tallies[row], cpu, err))
			return -1;
		counters->tallies[row].opened |= fd >= 0;
		if (group_fds[spec->leader] < 0)
			group_fds[spec->leader] = fd;
	}
	return 0;
}

int counters_open_thread(struct stat_counters *counters, int tid, struct error *err)
{
	const struct cpu_set *cpus = &counters->target->cpus;

	for (size_t i = 0; i < counters->events->count; i++)
		if (open_timer(counters, &counters->events->events[i], tid, err))
			return -1;
	for (int cpu = -1, end = (int)cpu_set_end(cpus); cpu < end; cpu++)
		if ((cpu == -1 || cpu_set_has(cpus, (unsigned)cpu)) &&
		    open_place(counters, tid, cpu, err))
			return -1;
	return 0;
}

int counters_open(struct stat_counters *counters, struct error *err)
{
	const struct target *target = counters->target;

	if (arena_map(&counters->arena, MAX_COUNTERS * sizeof(struct stat_counter), err))
		return -1;
	counters->items = arena_take(&counters->arena, counters->arena.size);
	if (target->kind == TARGET_PROCESSES && counters_attach(counters, err))
		return -1;
	for (size_t i = 0; target->kind != TARGET_PROCESSES && i < target->id_count; i++)
		if (counters_open_thread(counters, target->ids[i], err))
			return -1;
	return counters_open_thread(counters, -1, err);
}

void counters_close_from(struct stat_counters *counters, size_t count)
{
	while (counters->count > count)
		close(counters->items[--counters->count].fd);
}

void counters_close(struct stat_counters *counters)
{
	counters_close_from(counters, 0);
	if (counters->items)
		arena_unmap(&counters->arena);
	counters->items = NULL;
}

static uint64_t advance(uint64_t *total, uint64_t now)
{
	uint64_t change = now > *total ? now - *total : 0;

	*total = now;
	return change;
}

void counters_read(struct stat_counters *counters)
{
	for (size_t i = 0; i < counters->events->count; i++)
		counters->tallies[i].change = (struct reading){ 0 };
	for (size_t i = 0; i < counters->count; i++) {
		const struct stat_counter *counter = &counters->items[i];
		struct reading *sum = &counters->tallies[counter->tally].change;
		struct reading now;

		if (read(counter->fd, &now, sizeof(now)) != sizeof(now))
			continue; /* a pinned event that lost its place */
		sum->count += counter->gives_count ? now.count : 0;
		sum->running += counter->gives_count ? now.running : 0;
		sum->enabled += counter->gives_enabled ? now.enabled : 0;
	}
	for (size_t i = 0; i < counters->events->count; i++) {
		struct reading *change = &counters->tallies[i].change;
		struct reading *total = &counters->tallies[i].total;

		change->count = advance(&total->count, change->count);
		change->running = advance(&total->running, change->running);
		change->enabled =
			max_u64(advance(&total->enabled, change->enabled), change->running);
	}
}

uint64_t reading_scaled(const struct reading *reading)
{
	if (!reading->running || reading->running >= reading->enabled)
		return reading->count;
	return (uint64_t)((double)reading->count * (double)reading->enabled /
				  (double)reading->running +
			  0.5);
}
