/* Opens, enables and closes the events, on every thread and CPU. */
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device/samplers/perf/private.h"

#define ATTACH_PASSES 8
#define GROUP_RETRIES 8

/* `slot` counts the tracked CPUs. */
static const struct ring *ring_of(const struct perf_sampler *sampler, size_t slot, bool metadata)
{
	return &sampler->rings[slot + (metadata ? sampler->cpu_count : 0)];
}

bool perf_sampler_adopt(struct perf_sampler *sampler, struct counter counter)
{
	errno = ENOSPC;
	if (sampler->counter_count == sampler->counter_capacity ||
	    ioctl(counter.fd, (int)PERF_EVENT_IOC_ID, &counter.id) < 0)
		return false;
	sampler->counters[sampler->counter_count++] = counter;
	return true;
}

const struct counter *perf_sampler_counters(const struct perf_sampler *sampler, size_t *count)
{
	*count = sampler->counter_count;
	return sampler->counters;
}

int perf_sampler_reconnect(const struct perf_sampler *sampler, const struct ring *ring, int owner,
			   struct error *err)
{
	for (size_t i = 0; i < sampler->counter_count; i++) {
		const struct counter *counter = &sampler->counters[i];
		const struct event_spec *spec = event_of(sampler, counter);

		if (counter->cpu != ring->cpu || counter->fd == owner || spec->held_back ||
		    (counter->event == sampler->tracking) != ring->metadata)
			continue;
		if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 && errno != ENODEV)
			return fail_errno(err, errno, "cannot connect %s to its ring", spec->name);
	}
	return 0;
}

/*
 * Gives the new period, or 0 for an event that is left as it is. The kernel has turned a clock's
 * frequency into a period, and event_open() that of cycles.
 */
static uint64_t slowed_period(const struct perf_sampler *sampler, const struct event_spec *spec)
{
	if (!sampler->stride || !(spec->thinning & THIN_IN_KERNEL))
		return 0;

	size_t period = (size_t)((spec->rate ? spec->rate : SECOND) / spec->attr.sample_freq);

	/* A whole number of milliseconds would keep step with the timers of programs. */
	return (uint64_t)period * sampler->stride + (sampler->stride > 1 ? period / 64 * 25 : 0);
}

static void set_period(const struct perf_sampler *sampler, const struct counter *counter)
{
	uint64_t period = slowed_period(sampler, event_of(sampler, counter));

	if (period)
		ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period);
}

void perf_sampler_slow_down(struct perf_sampler *sampler, uint32_t stride)
{
	struct event_spec *spec = sampler->setup.events->events;

	sampler->stride = stride;
	for (size_t i = 0; i < sampler->counter_count; i++)
		set_period(sampler, &sampler->counters[i]);
	/* What the rings hold was taken with the old period. */
	perf_sampler_drain(sampler);
	/* A clock's samples go on reporting the period that it was opened with. */
	for (size_t left = sampler->tracking; left--; spec++) {
		if (!spec->rate && !spec->adds_period)
			spec->true_period = slowed_period(sampler, spec);
	}
}

/* Returns its descriptor, or -1. */
static int open_counter(struct perf_sampler *sampler, struct event_spec *spec,
			struct event_place place, const struct ring *ring, struct error *err)
{
	const struct perf_setup *setup = &sampler->setup;
	struct counter counter = { .event = (uint16_t)spec->index, .cpu = ring->cpu };

	/* Tracking stays system-wide, since a process may be moved into the cgroup at any time. */
	if (spec->uncore || spec->everywhere) {
		place.pid = -1;
	} else if (setup->target->cgroup_fd >= 0 && spec->index != sampler->tracking) {
		place.pid = setup->target->cgroup_fd;
		place.cgroup = true;
	}
	/* A trace unit's event will take the ring over, and a ring has its owner's watermark. */
	if (spec->attr.watermark)
		spec->attr.wakeup_watermark = ring->watermark;
	counter.fd = event_open(setup->opener, spec, &place, err);
	if (counter.fd < 0)
		return -1;
	if (sampler->rings_have_clock && !spec->attr.use_clockid) {
		close(counter.fd);
		return fail_usage(err,
				  "the kernel cannot time %s by that clock\nleave out -k, or "
				  "choose monotonic_raw",
				  spec->name);
	}
	if ((!spec->held_back && ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) ||
	    !perf_sampler_adopt(sampler, counter)) {
		/* A thread that exits takes its event along. */
		fail_errno(err, errno == ENODEV ? ESRCH : errno, "cannot connect %s to its ring",
			   spec->name);
		close(counter.fd);
		return -1;
	}
	set_period(sampler, &counter);
	if (spec->roles & ROLE_AUX)
		sampler->last_unit_pass = sampler->pass;
	return setup->see_counter(setup->client, &counter, err) < 0 ? -1 : counter.fd;
}

static bool is_open(const struct perf_sampler *sampler, uint32_t event, unsigned cpu)
{
	for (size_t i = 0; i < sampler->counter_count; i++) {
		if (sampler->counters[i].event == event && sampler->counters[i].cpu == cpu)
			return true;
	}
	return false;
}

/* Opens the events, or only the tracking one, for one thread on the `slot`th CPU. */
static int open_on_cpu(struct perf_sampler *sampler, int tid, size_t slot, bool only_tracking,
		       struct error *err)
{
	int leader_fd = -1;

	for (uint32_t event = only_tracking || slot >= sampler->cpu_count ? sampler->tracking : 0;
	     event <= sampler->tracking; event++) {
		struct event_spec *spec = &sampler->setup.events->events[event];
		const struct ring *ring = ring_of(sampler, slot, event == sampler->tracking);
		bool leads = spec->leader == event;

		if (leads)
			leader_fd = -1;
		if (spec->unopened || (spec->has_cpus && !cpu_set_has(&spec->cpus, ring->cpu)) ||
		    (!leads && leader_fd < 0))
			continue;
		/* An event that belongs to no thread is opened with the first that comes here. */
		if ((spec->uncore || spec->everywhere) && is_open(sampler, event, ring->cpu))
			continue;

		int fd = open_counter(sampler, spec,
				      (struct event_place){ tid, ring->cpu, leader_fd, false },
				      ring, err);

		/*
		 * A thread can have one event of an exclusive PMU, such as a trace unit, on each
		 * CPU. After pass 0 it is ours, inherited: another program's shows in pass 0.
		 */
		if (fd < 0 && !(sampler->pass && err->number == EBUSY))
			return -1;
		if (leads)
			leader_fd = fd;
	}
	return 0;
}

/* A thread that has inherited its events gets them twice. The second samples are dropped later. */
enum attach_result counters_open_on_thread(struct attacher *attacher, int tid, unsigned pass,
					   struct error *err)
{
	struct perf_sampler *sampler = CONTAINER_OF(attacher, struct perf_sampler, attacher);
	const struct target *target = sampler->setup.target;
	bool only_tracking = target->kind == TARGET_THREADS && !target_has_id(target, tid);
	unsigned retries = GROUP_RETRIES;

	sampler->pass = pass;
	for (size_t slot = 0; slot < sampler->tracked_cpu_count;) {
		size_t before = sampler->counter_count;

		if (open_on_cpu(sampler, tid, slot, only_tracking, err) == 0 ||
		    err->number == ENODEV) {
			slot++;
			continue;
		}
		if (err->number == ESRCH)
			break;
		/*
		 * The kernel refuses a group's member if the thread has made another since the
		 * leader was opened, and the two have swapped their events. Starting over mends it.
		 */
		if (err->number != EINVAL || !retries--)
			return ATTACH_FAILED;
		while (sampler->counter_count > before)
			close(sampler->counters[--sampler->counter_count].fd);
	}
	return ATTACH_DONE;
}

int perf_sampler_attach(struct perf_sampler *sampler, struct error *err)
{
	struct target *target = sampler->setup.target;
	int unsettled = attach_threads(&sampler->attacher, target, ATTACH_PASSES, err);

	if (unsettled < 0)
		return -1;
	/*
	 * After two whole passes, nearly every new thread has inherited its events. A trace unit
	 * tells for certain: it opens only on a thread that has not.
	 */
	if (unsettled && (unsettled <= 2 || sampler->last_unit_pass + 1 == (unsigned)unsettled))
		notify(sampler->setup.opener->notifier,
		       "the target made threads faster than they could be attached\n"
		       "a few may have no samples; -a misses none");
	sampler->may_overlap = sampler->attacher.count > 1;
	if (sampler->counter_count)
		return 0;
	if (target->kind == TARGET_SYSTEM)
		return fail(err, "the chosen CPUs are offline\nchoose others with -C");
	return fail(err,
		    "the target has exited\nstart it under perflet: perflet record -- COMMAND");
}

/* An event that was held back has been running all along, with no ring to write to. */
static void let_through(const struct perf_sampler *sampler, const struct counter *counter)
{
	const struct event_spec *spec = event_of(sampler, counter);
	const struct ring *ring = sampler->rings;

	while (ring->cpu != counter->cpu || ring->metadata != (counter->event == sampler->tracking))
		ring++;
	if (spec->attr.sample_type & PERF_SAMPLE_READ)
		ioctl(counter->fd, PERF_EVENT_IOC_RESET, 0);
	if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 && errno != ENODEV)
		notify(sampler->setup.opener->notifier, "cannot connect %s to its ring",
		       spec->name);
}

void perf_sampler_enable(struct perf_sampler *sampler, bool tracking)
{
	for (size_t *next = &sampler->enabled[tracking]; *next < sampler->counter_count; ++*next) {
		const struct counter *counter = &sampler->counters[*next];
		const struct event_spec *spec = event_of(sampler, counter);

		if ((counter->event == sampler->tracking || spec->roles == ROLE_FETCH) != tracking)
			continue;
		if (spec->held_back)
			let_through(sampler, counter);
		else if (spec->attr.disabled && !spec->attr.enable_on_exec)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void perf_sampler_disable(struct perf_sampler *sampler)
{
	for (size_t i = 0; i < sampler->counter_count; i++)
		ioctl(sampler->counters[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

/* Gives 0 for a counter that cannot tell. */
static uint64_t read_lost(const struct perf_sampler *sampler, const struct counter *counter)
{
	const struct event_spec *spec = event_of(sampler, counter);
	uint64_t values[4 * MAX_GROUP_READ];
	ssize_t size = spec->attr.read_format & PERF_FORMAT_LOST
			       ? read(counter->fd, values, sizeof(values))
			       : 0;

	if (size < 2 * (ssize_t)sizeof(*values))
		return 0;
	/* A group gives its size, then each member's value, id and losses, the leader first. */
	if (spec->attr.read_format & PERF_FORMAT_GROUP)
		return spec->leader == counter->event ? values[3] : 0;
	return values[(size_t)size / sizeof(*values) - 1];
}

bool counters_read_lost(const struct perf_sampler *sampler, bool metadata, uint64_t *lost)
{
	*lost = sampler->closed_lost[metadata];
	for (size_t i = 0; i < sampler->counter_count; i++) {
		const struct counter *counter = &sampler->counters[i];

		if ((counter->event == sampler->tracking) == metadata)
			*lost += read_lost(sampler, counter);
	}
	return sampler->setup.events->events[sampler->tracking].attr.read_format & PERF_FORMAT_LOST;
}

/* Closes the counters of one CPU, or of all for -1. */
static void close_on_cpu(struct perf_sampler *sampler, int cpu)
{
	size_t kept = 0;

	for (size_t i = 0; i < sampler->counter_count; i++) {
		const struct counter counter = sampler->counters[i];

		if (cpu >= 0 && counter.cpu != cpu) {
			sampler->counters[kept++] = counter;
			continue;
		}
		sampler->closed_lost[counter.event == sampler->tracking] +=
			read_lost(sampler, &counter);
		close(counter.fd);
	}
	sampler->counter_count = kept;
	sampler->enabled[false] = sampler->enabled[true] = 0; /* enabling twice does no harm */
}

void perf_sampler_detach(struct perf_sampler *sampler)
{
	close_on_cpu(sampler, -1);
	sampler->attacher.count = 0;
}

/* The tracking event's clock stops for good when its CPU goes offline. */
static bool cpu_is_followed(struct perf_sampler *sampler, size_t slot, unsigned cpu)
{
	for (size_t i = 0; i < sampler->counter_count; i++) {
		const struct counter *counter = &sampler->counters[i];
		uint64_t values[3] = { 0 }; /* the count, the time enabled, the losses */
		uint64_t before = sampler->cpu_times[slot];

		if (counter->cpu != cpu || counter->event != sampler->tracking)
			continue;
		if (read(counter->fd, values, sizeof(values)) > 0)
			sampler->cpu_times[slot] = values[1];
		return sampler->cpu_times[slot] != before;
	}
	return false;
}

bool perf_sampler_follow_cpus(struct perf_sampler *sampler)
{
	bool any = false;

	for (size_t slot = 0; slot < sampler->tracked_cpu_count; slot++) {
		uint16_t cpu = ring_of(sampler, slot, true)->cpu;
		struct cpu_set online;
		struct error ignored;

		if (cpu_is_followed(sampler, slot, cpu))
			continue;
		close_on_cpu(sampler, cpu);
		sampler->cpu_times[slot] = 0;
		/* While a CPU starts, the kernel accepts events for it and never runs them. */
		cpu_set_online(&online);
		if (!cpu_set_has(&online, cpu) ||
		    open_on_cpu(sampler, -1, slot, false, &ignored) < 0)
			continue;
		perf_sampler_enable(sampler, true);
		any = true;
	}
	return any;
}
