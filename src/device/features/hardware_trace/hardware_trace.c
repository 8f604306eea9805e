#include "device/features/hardware_trace/hardware_trace.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "device/features/hardware_trace/aux_area.h"
#include "device/features/hardware_trace/aux_events.h"

#define RETRY_PERIOD MILLISECOND
#define LEAST_AREA_SIZE (16 * KIB)

static const char lock_remedy[] = "raise kernel.perf_event_mlock_kb or ulimit -l";

struct aux_slot {
	struct aux_area area;
	struct ring own_ring; /* a thread's. A CPU's area shares the sample ring. */
};

struct aux {
	struct aux_setup setup;
	const struct aux_unit *unit; /* or NULL */
	struct perf_sampler *sampler;
	size_t capacity; /* of the slots */
	/* While starting. */
	struct event_opener *opener;
	struct error *err;
	enum {
		SNAPSHOT_NONE,
		SNAPSHOT_ASKED,
		SNAPSHOT_STOPPED,
		SNAPSHOT_MOVING
	} snapshot;
	bool stalled; /* the kernel may have disabled an event */
	bool described;
	int waker; /* an epoll over the threads' rings, which hang up when they exit; or 0 */
	size_t count;
	struct aux_slot slots[];
};

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	size_t count = ((const struct hardware_trace_settings *)settings)->area_count;

	(void)plan;
	return (struct feature_memory){ .state = count * sizeof(struct aux_slot) };
}

static bool is_unit(const struct drain *drain, const struct counter *counter)
{
	return drain_plan(drain)->events.events[counter->event].roles & ROLE_AUX;
}

static void control_units(const struct drain *drain, int request)
{
	size_t count;

	for (const struct counter *counter =
		     perf_sampler_counters(drain_perf_sampler(drain), &count);
	     count--; counter++) {
		if (is_unit(drain, counter))
			ioctl(counter->fd, request, 0);
	}
}

static int open_for_thread(void *context, int tid)
{
	struct aux *aux = context;
	struct aux_slot *slot = &aux->slots[aux->count];
	struct ring *ring = &slot->own_ring;
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	if (aux->count == aux->capacity)
		return 0;
	/* A number that no CPU has ties the ring to its counter. */
	*ring = (struct ring){ .size = max_u64(THREAD_RING_SIZE, (uint64_t)getpagesize()),
			       .cpu = (uint16_t)(MAX_CPUS + aux->count) };
	ring->fd = event_open(aux->opener, aux->setup.spec,
			      &(struct event_place){ tid, -1, -1, false }, aux->err);
	if (ring->fd < 0)
		return aux->err->number == ESRCH ? 0 : -1;
	if (ring_map(ring, aux->err) < 0)
		return -1;
	aux->count++;
	if (!perf_sampler_adopt(aux->sampler,
				(struct counter){ .fd = dup(ring->fd),
						  .event = (uint16_t)aux->setup.spec->index,
						  .cpu = ring->cpu }))
		return fail_errno(aux->err, errno, "cannot trace thread %d\nraise ulimit -n", tid);
	ring_touch(ring->data, ring->size);
	epoll_ctl(aux->waker, EPOLL_CTL_ADD, ring->fd, &wanted);
	slot->area =
		(struct aux_area){ ring, .buffer = { .tid = (uint32_t)tid, .cpu = UINT32_MAX } };
	return 0;
}

static int make_slots(struct aux *aux, struct drain *drain)
{
	size_t ring_count;

	if (aux->setup.per_thread) {
		aux->waker = epoll_create1(EPOLL_CLOEXEC);
		drain_watch(drain, aux->waker);
		return target_each_thread(&drain_plan(drain)->target, open_for_thread, aux);
	}
	for (struct ring *ring = perf_sampler_rings(aux->sampler, &ring_count);
	     aux->count < aux->capacity; ring++)
		aux->slots[aux->count++].area =
			(struct aux_area){ ring,
					   .buffer = { .tid = UINT32_MAX, .cpu = ring->cpu } };
	return 0;
}

/* Any of the unit's events that write to the area's ring will do. A CPU may have none. */
static bool map_area(const struct drain *drain, struct aux_area *area, bool shares_ring)
{
	size_t count;

	for (const struct counter *counter =
		     perf_sampler_counters(drain_perf_sampler(drain), &count);
	     count--; counter++) {
		if (!is_unit(drain, counter) || counter->cpu != area->ring->cpu)
			continue;
		/* Unmapping an area, to try a smaller one, has taken the event off the ring. */
		if (shares_ring)
			ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, area->ring->fd);
		return aux_area_map(area, counter->fd);
	}
	return true;
}

static int map_areas(struct aux *aux, const struct drain *drain, struct error *err)
{
	struct aux_setup *setup = &aux->setup;
	uint64_t planned = setup->area_size;

	for (size_t done = 0; done < aux->count;) {
		struct aux_area *area = &aux->slots[done].area;

		area->size = setup->area_size;
		area->overwrites = setup->snapshot_size || setup->slice_size;
		area->buffer.stream = (uint32_t)done++;
		if (map_area(drain, area, !setup->per_thread))
			continue;
		if ((errno != EPERM && errno != ENOMEM) || setup->area_size <= LEAST_AREA_SIZE)
			return fail_errno(err, errno, "cannot map an AUX area\n%s", lock_remedy);
		while (done)
			aux_area_unmap(&aux->slots[--done].area);
		setup->area_size /= 2;
	}
	if (setup->area_size < planned)
		notify(drain_plan(drain)->notifier, "each AUX area is %s only\n%s",
		       format_size(setup->area_size).text, lock_remedy);
	return 0;
}

static void read_time_conversion(const struct ring *ring, struct time_conversion *time)
{
	const struct perf_event_mmap_page *page = ring->control;

	*time = (struct time_conversion){ page->time_shift,	     page->time_mult,
					  page->time_zero,	     page->time_cycles,
					  page->time_mask,	     page->cap_user_time_zero,
					  page->cap_user_time_short, { 0 } };
}

static uint64_t read_counter(const struct aux *aux)
{
	return aux->unit && aux->unit->read_counter ? aux->unit->read_counter() : 0;
}

static int start(const struct feature_use *use, struct event_plan *plan, struct drain *drain,
		 struct error *err)
{
	const struct hardware_trace_settings *asked = use->settings;
	struct aux *aux = use->state;
	size_t ring_count;

	aux_events_setup(asked, plan, &aux->setup, err);
	if (!aux->setup.spec)
		return 0;
	aux->sampler = drain_perf_sampler(drain);
	aux->capacity = asked->area_count;
	aux->opener = &plan->opener;
	aux->err = err;
	aux->unit = aux_unit_find(aux->setup.spec->pmu);
	read_time_conversion(perf_sampler_rings(aux->sampler, &ring_count), &aux->setup.time);
	if (read_counter(aux) && aux->setup.time.valid)
		plan->clock.offset =
			(int64_t)(time_from_counter(&aux->setup.time, read_counter(aux)) -
				  clock_read(CLOCK_MONOTONIC_RAW));
	else if (read_counter(aux))
		notify(plan->notifier, UNTIMED_TRACE);
	return make_slots(aux, drain) ? -1 : map_areas(aux, drain, err);
}

static void describe(void *state, struct drain *drain)
{
	struct aux *aux = state;
	const struct aux_unit *unit = aux->unit;
	struct {
		uint32_t size;
		char text[64];
	} processor = { sizeof(processor.text), "" };
	struct error ignored;

	if (!unit)
		return;
	if (unit->name_processor)
		unit->name_processor(processor.text, sizeof(processor.text));
	if (processor.text[0])
		sink_put_blob(drain_sink(drain), drain_buffer(drain), BLOB_PERF_FEATURE,
			      PERF_FEATURE_CPU_ID, "",
			      (struct bytes){ (const uint8_t *)&processor, sizeof(processor) },
			      &ignored);

	struct builder out = record_begin(drain_buffer(drain), RECORD_TIME_CONV, 0);

	builder_put(&out, &aux->setup.time, sizeof(aux->setup.time));
	if (unit->read_counter && drain_plan(drain)->clock.offset)
		drain_put(drain, record_finish(&out));
	out = record_begin(drain_buffer(drain), RECORD_AUXTRACE_INFO, 0);
	builder_u64(&out, unit->kind);
	unit->put_info(&out, drain_plan(drain), &aux->setup);
	drain_put(drain, record_finish(&out));
	if (aux->setup.kcore && unit->put_kernel && !aux->described)
		unit->put_kernel(drain);
	aux->described = true;
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct aux *aux = state;
	struct cursor in = record_body(record);

	cursor_take(&in, 2 * sizeof(uint64_t));
	if (record->type == PERF_RECORD_AUX && (cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED)) {
		drain_count_loss(drain, LOSS_TRACE_GAP, 1);
		aux->stalled = true;
	}
	return true;
}

/* Returns whether all that the areas held is in the stream. */
static bool move_areas(struct aux *aux, struct drain *drain)
{
	bool done = true;

	for (struct aux_slot *slot = aux->slots; slot < aux->slots + aux->count; slot++) {
		struct aux_area *area = &slot->area;

		if (slot->own_ring.control)
			perf_sampler_drain_ring(aux->sampler, &slot->own_ring);
		if (!area->data)
			continue;
		if (aux->snapshot == SNAPSHOT_STOPPED)
			aux_area_begin_snapshot(area, aux->setup.snapshot_size, read_counter(aux));

		bool moved = aux_area_move(area, drain);

		if (moved && !area->overwrites) {
			aux_area_begin_new(area, read_counter(aux));
			moved = aux_area_move(area, drain);
		}
		aux->stalled |= area->filled;
		area->filled = false;
		done &= moved;
	}
	return done;
}

/* A snapshot waits one pass after the unit has stopped, so that the records about it come first. */
static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct aux *aux = state;
	struct epoll_event events[16];

	if (aux->waker)
		epoll_wait(aux->waker, events, COUNT_OF(events), 0);

	bool done = move_areas(aux, drain);

	if (aux->snapshot && aux->snapshot != SNAPSHOT_MOVING)
		aux->snapshot++;
	if (aux->snapshot == SNAPSHOT_MOVING && done) {
		aux->snapshot = SNAPSHOT_NONE;
		aux->stalled = true;
	}
	if (!done || aux->snapshot) {
		drain_flush_by(drain, now + RETRY_PERIOD);
	} else if (aux->stalled && !drain_has_stopped(drain)) {
		aux->stalled = false;
		control_units(drain, PERF_EVENT_IOC_ENABLE);
	}
}

static void stop(void *state, struct drain *drain)
{
	struct aux *aux = state;

	if (aux->setup.snapshot_size && aux->snapshot != SNAPSHOT_MOVING)
		aux->snapshot = SNAPSHOT_STOPPED;
	while (!move_areas(aux, drain)) {
		aux->snapshot = SNAPSHOT_NONE;
		drain_pause(drain);
	}
	aux->snapshot = SNAPSHOT_NONE;
}

static void release(const struct feature_use *use, const struct event_plan *plan)
{
	struct aux *aux = use->state;

	(void)plan;
	for (size_t i = 0; aux && i < aux->count; i++) {
		aux_area_unmap(&aux->slots[i].area);
		ring_close(&aux->slots[i].own_ring);
	}
	if (aux && aux->waker)
		close(aux->waker);
}

/* With -S, the unit stands still until what its areas hold has been moved into the stream. */
static void begin_snapshot(void *state, struct drain *drain)
{
	struct aux *aux = state;

	if (!aux->setup.snapshot_size || aux->snapshot)
		return;
	control_units(drain, PERF_EVENT_IOC_DISABLE);
	aux->snapshot = SNAPSHOT_ASKED;
}

static bool snapshot_is_pending(const void *state)
{
	return ((const struct aux *)state)->snapshot;
}

#define AT(member) offsetof(struct hardware_trace_settings, member)

const struct option_spec hardware_trace_options[] = {
	{ "snapshot", 'S', "[=SIZE]", option_text, AT(snapshot),
	  "keep a hardware trace in its ring, and save it at SIGUSR2 and at the end" },
	{ "aux-sample", 0, "[=SIZE]", option_text, AT(aux_sample),
	  "carry a slice of the hardware trace in each sample" },
	{ "kcore", 0, NULL, option_flag, AT(kcore),
	  "trace the kernel too, and store its running code" },
	{ "per-thread", 0, NULL, option_flag, AT(per_thread),
	  "an AUX area for each thread, not each CPU; new threads are not traced" },
	{ 0 },
};

const struct feature hardware_trace_feature = {
	.add_events = aux_events_mark,
	.adjust_events = aux_events_adjust,
	.memory.state = sizeof(struct aux),
	.more_memory = more_memory,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.begin_snapshot = begin_snapshot,
	.snapshot_is_pending = snapshot_is_pending,
	.after_drain = after_drain,
	.stop = stop,
	.release = release,
};
