#include "device/samplers/perf/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sort.h"
#include "device/recorder/recorder.h"

#define ATTACH_PASSES 8
#define SPARE_THREADS 48
#define SAMPLER_COUNT 2048

/* Which counter samples a thread for one event and CPU. A collision evicts. */
struct sampler {
	uint32_t tid;
	uint16_t event;
	uint16_t cpu;
	uint32_t id;
	uint32_t seen; /* roughly in seconds */
};

/* With -t, another thread of the process may map the code that this one runs. */
static struct target tracked_target(const struct recorder *recorder)
{
	struct target target = recorder->target;

	if (target.kind == TARGET_THREADS)
		target.kind = TARGET_PROCESSES;
	return target;
}

size_t counters_plan(struct recorder *recorder)
{
	struct counters *counters = &recorder->counters;
	const struct target target = tracked_target(recorder);
	bool running = target_is_attached(&recorder->target);
	size_t threads = target.expected_threads + target_count_threads(&target);

	counters->thread_capacity = running ? 2 * threads + SPARE_THREADS : 1;
	counters->capacity =
		counters->thread_capacity * recorder->events.count * recorder->tracked_cpu_count;
	return arena_cost(counters->capacity * sizeof(*counters->items)) +
	       arena_cost(counters->thread_capacity * sizeof(*counters->threads)) +
	       arena_cost(recorder->tracked_cpu_count * sizeof(*counters->cpu_times)) +
	       arena_cost(running ? SAMPLER_COUNT * sizeof(*counters->samplers) : 0);
}

void counters_create(struct recorder *recorder, struct arena *arena)
{
	struct counters *counters = &recorder->counters;

	counters->items = arena_take(arena, counters->capacity * sizeof(*counters->items));
	counters->threads =
		arena_take(arena, counters->thread_capacity * sizeof(*counters->threads));
	counters->cpu_times =
		arena_take(arena, recorder->tracked_cpu_count * sizeof(*counters->cpu_times));
	counters->samplers_per_cpu = SAMPLER_COUNT / cpu_set_end(&recorder->target.present_cpus);
	if (target_is_attached(&recorder->target))
		counters->samplers = arena_take(arena, SAMPLER_COUNT * sizeof(*counters->samplers));
}

static int open_counter(struct recorder *recorder, uint32_t event, struct event_place place,
			const struct ring *ring, struct error *err)
{
	struct counters *counters = &recorder->counters;
	struct counter counter = { .event = (uint16_t)event, .cpu = ring->cpu };

	/* Tracking stays system-wide, since a process may be moved into the cgroup at any time. */
	if (recorder->target.cgroup_fd >= 0 && event != recorder->tracking &&
	    !recorder->events.events[event].uncore) {
		place.pid = recorder->target.cgroup_fd;
		place.cgroup = true;
	}
	if (recorder->events.events[event].everywhere) {
		place.pid = -1;
		place.cgroup = false;
	}
	counter.fd = event_open(&recorder->opener, &recorder->events.events[event], &place, err);
	if (counter.fd < 0)
		return -1;
	if ((!recorder->events.events[event].held_back &&
	     ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) ||
	    ioctl(counter.fd, (int)PERF_EVENT_IOC_ID, &counter.id) < 0) {
		/* A thread that exits takes its event along. */
		fail_errno(err, errno == ENODEV ? ESRCH : errno, "cannot connect %s to its ring",
			   recorder->events.events[event].name);
		close(counter.fd);
		return -1;
	}
	counters->items[counters->count++] = counter;
	FOR_EACH_FEATURE(active, recorder, attach) {
		if (active->feature->attach(recorder, active->state, &counter, err) < 0)
			return -1;
	}
	return counter.fd;
}

static bool is_open(const struct counters *counters, uint32_t event, unsigned cpu)
{
	for (size_t i = 0; i < counters->count; i++) {
		if (counters->items[i].event == event && counters->items[i].cpu == cpu)
			return true;
	}
	return false;
}

/* Opens the events, or only the tracking one, for one thread on the `slot`th CPU. */
static int open_on_cpu(struct recorder *recorder, int tid, size_t slot, bool only_tracking,
		       struct error *err)
{
	int leader_fd = -1;

	for (uint32_t event = only_tracking || slot >= recorder->cpu_count ? recorder->tracking : 0;
	     event < recorder->events.count; event++) {
		const struct event_spec *spec = &recorder->events.events[event];
		const struct ring *ring =
			recorder_ring(recorder, slot, event == recorder->tracking);
		bool leads = spec->leader == event;

		if (leads)
			leader_fd = -1;
		if ((spec->has_cpus && !cpu_set_has(&spec->cpus, ring->cpu)) ||
		    (!leads && leader_fd < 0) ||
		    (spec->everywhere && recorder->counters.thread_count > 1))
			continue;
		if (spec->uncore && tid != -1 && is_open(&recorder->counters, event, ring->cpu))
			continue;

		const struct event_place place = { spec->uncore ? -1 : tid, ring->cpu, leader_fd,
						   false };
		int fd = open_counter(recorder, event, place, ring, err);

		if (fd < 0)
			return -1;
		if (leads)
			leader_fd = fd;
	}
	return 0;
}

struct attachment {
	struct recorder *recorder;
	size_t added;
	bool full;
	struct error *err;
};

static bool remember_thread(struct attachment *attachment, int tid)
{
	struct counters *counters = &attachment->recorder->counters;
	uint64_t *threads = counters->threads;
	size_t at = count_up_to(threads, counters->thread_count, sizeof(*threads), (uint32_t)tid);

	if (at && threads[at - 1] == (uint32_t)tid)
		return false;
	attachment->full = counters->thread_count == counters->thread_capacity;
	if (attachment->full)
		return false;
	memmove(threads + at + 1, threads + at, (counters->thread_count++ - at) * sizeof(*threads));
	threads[at] = (uint32_t)tid;
	return true;
}

static int attach_thread(void *context, int tid)
{
	struct attachment *attachment = context;
	struct recorder *recorder = attachment->recorder;
	bool only_tracking =
		recorder->target.kind == TARGET_THREADS && !target_has_id(&recorder->target, tid);

	if (!remember_thread(attachment, tid))
		return 0;
	for (size_t slot = 0; slot < recorder->tracked_cpu_count; slot++) {
		if (open_on_cpu(recorder, tid, slot, only_tracking, attachment->err) == 0)
			continue;
		if (attachment->err->number == ESRCH) {
			/* It has gone, but may have left a thread that the next pass finds. */
			attachment->added++;
			return 0;
		}
		if (attachment->err->number != ENODEV)
			return -1;
	}
	attachment->added++;
	return 0;
}

/*
 * A thread that is attached passes its events on to the threads it makes, and one that is not yet
 * does not. So the list is read again, and whatever is new is attached, though it may be twice.
 */
int counters_open_all(struct recorder *recorder, struct error *err)
{
	struct attachment attachment = { .recorder = recorder, .err = err };

	for (int pass = 0; pass < ATTACH_PASSES && !attachment.full; pass++) {
		const struct target target = tracked_target(recorder);

		attachment.added = 0;
		if (target_each_thread(&target, attach_thread, &attachment) < 0)
			return -1;
		if (attachment.full && pass < 2)
			notify(recorder->notifier,
			       "the target made threads faster than they could be attached\n"
			       "a few may have no samples; -a misses none");
		if (!attachment.added || !target_is_attached(&recorder->target))
			break;
		recorder->counters.may_overlap = recorder->counters.thread_count > 1;
		clock_sleep(MILLISECOND); /* for a clone() that is under way */
		target_add_descendants(&recorder->target);
	}
	if (recorder->counters.count)
		return 0;
	if (recorder->target.kind == TARGET_SYSTEM)
		return fail(err, "the chosen CPUs are offline\nchoose others with -C");
	return fail(err,
		    "the target has exited\nstart it under perflet: perflet record -- COMMAND");
}

static void let_through(const struct recorder *recorder, const struct counter *counter)
{
	const struct event_spec *spec = &recorder->events.events[counter->event];
	const struct ring *ring = recorder->rings;

	while (ring->cpu != counter->cpu ||
	       ring->metadata != (counter->event == recorder->tracking))
		ring++;
	if (spec->attr.sample_type & PERF_SAMPLE_READ)
		ioctl(counter->fd, PERF_EVENT_IOC_RESET, 0);
	if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 && errno != ENODEV)
		notify(recorder->notifier, "cannot connect %s to its ring", spec->name);
}

void counters_enable(struct recorder *recorder, bool tracking)
{
	struct counters *counters = &recorder->counters;

	for (size_t *next = &counters->enabled[tracking]; *next < counters->count; ++*next) {
		const struct counter *counter = &counters->items[*next];
		const struct event_spec *spec = &recorder->events.events[counter->event];

		if ((counter->event == recorder->tracking || spec->roles == ROLE_FETCH) != tracking)
			continue;
		if (spec->held_back)
			let_through(recorder, counter);
		else if (spec->attr.disabled && !spec->attr.enable_on_exec)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void counters_disable(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->counters.count; i++)
		ioctl(recorder->counters.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void counters_release(struct recorder *recorder)
{
	while (recorder->counters.count)
		close(recorder->counters.items[--recorder->counters.count].fd);
	recorder->counters.enabled[false] = recorder->counters.enabled[true] = 0;
}

/* Gives 0 for a counter that cannot tell. */
static uint64_t read_lost(const struct recorder *recorder, const struct counter *counter)
{
	const struct event_spec *spec = &recorder->events.events[counter->event];
	uint64_t values[4 * MAX_GROUP_READ];
	ssize_t size = spec->attr.read_format & PERF_FORMAT_LOST
			       ? read(counter->fd, values, sizeof(values))
			       : 0;

	if (size < 2 * (ssize_t)sizeof(*values))
		return 0;
	/* A group gives its size, then the value, id and losses of each member, the leader first.
	 */
	if (spec->attr.read_format & PERF_FORMAT_GROUP)
		return spec->leader == counter->event ? values[3] : 0;
	return values[(size_t)size / sizeof(*values) - 1];
}

bool counters_read_lost(const struct recorder *recorder, bool metadata, uint64_t *lost)
{
	*lost = recorder->counters.closed_lost[metadata];
	for (size_t i = 0; i < recorder->counters.count; i++) {
		const struct counter *counter = &recorder->counters.items[i];

		if ((counter->event == recorder->tracking) == metadata)
			*lost += read_lost(recorder, counter);
	}
	return recorder->events.events[recorder->tracking].attr.read_format & PERF_FORMAT_LOST;
}

/* The tracking event's clock stops for good when its CPU goes offline. */
static bool cpu_is_followed(struct recorder *recorder, size_t slot)
{
	struct counters *counters = &recorder->counters;
	unsigned cpu = recorder_ring(recorder, slot, true)->cpu;

	for (size_t i = 0; i < counters->count; i++) {
		uint64_t values[3] = { 0 }; /* the count, the time enabled, the losses */
		uint64_t before = counters->cpu_times[slot];

		if (counters->items[i].cpu != cpu || counters->items[i].event != recorder->tracking)
			continue;
		if (read(counters->items[i].fd, values, sizeof(values)) > 0)
			counters->cpu_times[slot] = values[1];
		return counters->cpu_times[slot] != before;
	}
	return false;
}

static void close_on_cpu(struct recorder *recorder, unsigned cpu)
{
	struct counters *counters = &recorder->counters;
	size_t kept = 0;

	for (size_t i = 0; i < counters->count; i++) {
		const struct counter counter = counters->items[i];

		if (counter.cpu != cpu) {
			counters->items[kept++] = counter;
			continue;
		}
		counters->closed_lost[counter.event == recorder->tracking] +=
			read_lost(recorder, &counter);
		close(counter.fd);
	}
	counters->count = kept;
	counters->enabled[false] = counters->enabled[true] = 0; /* enabling twice does no harm */
}

bool counters_follow_cpus(struct recorder *recorder)
{
	bool any = false;

	for (size_t slot = 0; slot < recorder->tracked_cpu_count; slot++) {
		unsigned cpu = recorder_ring(recorder, slot, true)->cpu;
		struct cpu_set online;
		struct error ignored;

		if (cpu_is_followed(recorder, slot))
			continue;
		close_on_cpu(recorder, cpu);
		recorder->counters.cpu_times[slot] = 0;
		/* While a CPU starts, the kernel accepts events for it and never runs them. */
		cpu_set_online(&online);
		if (!cpu_set_has(&online, cpu))
			continue;
		if (open_on_cpu(recorder, -1, slot, false, &ignored) < 0)
			continue;
		counters_enable(recorder, true);
		any = true;
	}
	return any;
}

const struct counter *counters_find(const struct counters *counters, uint64_t id)
{
	size_t at = count_up_to(counters->items, counters->count, sizeof(*counters->items), id);

	return at && counters->items[at - 1].id == id ? &counters->items[at - 1] : NULL;
}

bool counters_is_duplicate(struct counters *counters, const struct counter *counter, uint32_t tid,
			   uint64_t time)
{
	if (!counters->may_overlap)
		return false;

	/* Each CPU has its own slots, so none is evicted between the two samples of one hit. */
	size_t hash = (size_t)hash_u64((uint64_t)tid << 32 | counter->event);
	size_t share = counters->samplers_per_cpu;
	struct sampler *sampler = &counters->samplers[counter->cpu * share + hash % share];
	uint32_t now = (uint32_t)(time >> 30);

	/* After a silence, the id may be another thread's. */
	if (sampler->tid != tid || sampler->event != counter->event ||
	    sampler->cpu != counter->cpu || sampler->id == (uint32_t)counter->id ||
	    (int32_t)(now - sampler->seen) > 1)
		*sampler = (struct sampler){ tid, counter->event, counter->cpu,
					     (uint32_t)counter->id, now };
	return sampler->id != (uint32_t)counter->id;
}
