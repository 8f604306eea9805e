#include "device/features/aux/aux.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "device/features/aux/aux_area.h"
#include "device/features/aux/aux_events.h"
#include "device/kernel/signals.h"
#include "device/recorder/drain.h"

#define RETRY_PERIOD MILLISECOND
#define LEAST_AREA_SIZE (16 * KIB)

static const char lock_remedy[] = "raise kernel.perf_event_mlock_kb or ulimit -l";

struct slot {
	struct aux_area area;
	struct ring own_ring; /* a thread's. A CPU's area shares the sample ring. */
};

struct aux {
	struct aux_setup setup;
	const struct aux_unit *unit; /* or NULL */
	struct recorder *recorder;
	struct error *err; /* while starting */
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
	struct slot slots[];
};

extern const struct feature aux_feature;

static size_t state_extra(const struct recorder *recorder)
{
	return recorder->plan.aux_areas * sizeof(struct slot);
}

static bool is_unit(const struct recorder *recorder, const struct counter *counter)
{
	return recorder->events.events[counter->event].roles & ROLE_AUX;
}

static void control_units(const struct recorder *recorder, int request)
{
	for (size_t i = 0; i < recorder->counters.count; i++) {
		if (is_unit(recorder, &recorder->counters.items[i]))
			ioctl(recorder->counters.items[i].fd, request, 0);
	}
}

static int open_for_thread(void *context, int tid)
{
	struct aux *aux = context;
	struct recorder *recorder = aux->recorder;
	struct slot *slot = &aux->slots[aux->count];
	struct ring *ring = &slot->own_ring;
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	if (aux->count == recorder->plan.aux_areas ||
	    recorder->counters.count == recorder->counters.capacity)
		return 0;
	*ring = (struct ring){ .size = max_u64(THREAD_RING_SIZE, (uint64_t)getpagesize()) };
	ring->fd = event_open(&recorder->opener, aux->setup.spec,
			      &(struct event_place){ tid, -1, -1, false }, aux->err);
	if (ring->fd < 0)
		return aux->err->number == ESRCH ? 0 : -1;
	if (ring_map(ring, aux->err) < 0)
		return -1;

	struct counter *counter = &recorder->counters.items[recorder->counters.count++];

	*counter = (struct counter){ .fd = dup(ring->fd),
				     .event = (uint16_t)aux->setup.spec->index,
				     .cpu = ring->cpu = (uint16_t)(MAX_CPUS + aux->count++) };
	ioctl(ring->fd, (int)PERF_EVENT_IOC_ID, &counter->id);
	epoll_ctl(aux->waker, EPOLL_CTL_ADD, ring->fd, &wanted);
	slot->area =
		(struct aux_area){ ring, .buffer = { .tid = (uint32_t)tid, .cpu = UINT32_MAX } };
	return 0;
}

static int make_slots(struct aux *aux)
{
	struct recorder *recorder = aux->recorder;

	if (aux->setup.per_thread) {
		aux->waker = epoll_create1(EPOLL_CLOEXEC);
		recorder_watch(recorder, aux->waker);
		return target_each_thread(&recorder->target, open_for_thread, aux);
	}
	for (; aux->count < recorder->cpu_count; aux->count++) {
		struct ring *ring = recorder_ring(recorder, aux->count, false);

		aux->slots[aux->count].area =
			(struct aux_area){ ring,
					   .buffer = { .tid = UINT32_MAX, .cpu = ring->cpu } };
	}
	return 0;
}

/* Any of the unit's events that write to the area's ring will do. A CPU may have none. */
static bool map_area(const struct recorder *recorder, struct aux_area *area, bool shares_ring)
{
	for (size_t i = 0; i < recorder->counters.count; i++) {
		const struct counter *counter = &recorder->counters.items[i];

		if (!is_unit(recorder, counter) || counter->cpu != area->ring->cpu)
			continue;
		/* Unmapping an area, to try a smaller one, has taken the event off the ring. */
		if (shares_ring)
			ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, area->ring->fd);
		return aux_area_map(area, counter->fd);
	}
	return true;
}

static int map_areas(struct aux *aux, struct error *err)
{
	struct aux_setup *setup = &aux->setup;
	uint64_t planned = setup->area_size;

	for (size_t done = 0; done < aux->count;) {
		struct aux_area *area = &aux->slots[done].area;

		area->size = setup->area_size;
		area->overwrites = setup->snapshot_size || setup->slice_size;
		area->buffer.stream = (uint32_t)done++;
		if (map_area(aux->recorder, area, !setup->per_thread))
			continue;
		if ((errno != EPERM && errno != ENOMEM) || setup->area_size <= LEAST_AREA_SIZE)
			return fail_errno(err, errno, "cannot map an AUX area\n%s", lock_remedy);
		while (done)
			aux_area_unmap(&aux->slots[--done].area);
		setup->area_size /= 2;
	}
	if (setup->area_size < planned)
		notify(aux->recorder->notifier, "each AUX area is %s only\n%s",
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

static int start(struct recorder *recorder, void *state, struct error *err)
{
	struct aux *aux = state;

	aux_events_setup(recorder, &aux->setup, err);
	if (!aux->setup.spec)
		return 0;
	aux->recorder = recorder;
	aux->err = err;
	aux->unit = aux_unit_find(aux->setup.spec->pmu);
	read_time_conversion(recorder->rings, &aux->setup.time);
	if (read_counter(aux) && aux->setup.time.valid)
		recorder->clock_offset = time_from_counter(&aux->setup.time, read_counter(aux)) -
					 clock_read(CLOCK_MONOTONIC_RAW);
	else if (read_counter(aux))
		notify(recorder->notifier, UNTIMED_TRACE);
	return make_slots(aux) ? -1 : map_areas(aux, err);
}

static void describe(struct recorder *recorder, void *state)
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
		sink_put_blob(&recorder->feed.sink, recorder->buffer, BLOB_PERF_FEATURE,
			      PERF_FEATURE_CPU_ID, "",
			      (struct bytes){ (const uint8_t *)&processor, sizeof(processor) },
			      &ignored);

	struct builder out = record_begin(recorder->buffer, RECORD_TIME_CONV, 0);

	builder_put(&out, &aux->setup.time, sizeof(aux->setup.time));
	if (recorder->clock_offset)
		recorder_put(recorder, record_finish(&out));
	out = record_begin(recorder->buffer, RECORD_AUXTRACE_INFO, 0);
	builder_u64(&out, unit->kind);
	unit->put_info(&out, recorder, &aux->setup);
	recorder_put(recorder, record_finish(&out));
	if (recorder->options->kcore && unit->put_kernel && !aux->described)
		unit->put_kernel(recorder);
	aux->described = true;
}

static bool see_record(struct recorder *recorder, void *state,
		       const struct perf_event_header *record)
{
	struct aux *aux = state;
	struct cursor in = record_body(record);

	cursor_take(&in, 2 * sizeof(uint64_t));
	if (record->type == PERF_RECORD_AUX && (cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED)) {
		feed_count_loss(&recorder->feed, LOSS_TRACE_GAP, 1);
		aux->stalled = true;
	}
	return true;
}

/* Returns whether all that the areas held is in the stream. */
static bool move_areas(struct aux *aux)
{
	bool done = true;

	for (struct slot *slot = aux->slots; slot < aux->slots + aux->count; slot++) {
		struct aux_area *area = &slot->area;

		if (slot->own_ring.control)
			drain_ring(aux->recorder, &slot->own_ring);
		if (!area->data)
			continue;
		if (aux->snapshot == SNAPSHOT_STOPPED)
			aux_area_begin_snapshot(area, aux->setup.snapshot_size, read_counter(aux));

		bool moved = aux_area_move(area, aux->recorder);

		if (moved && !area->overwrites) {
			aux_area_begin_new(area, read_counter(aux));
			moved = aux_area_move(area, aux->recorder);
		}
		aux->stalled |= area->filled;
		area->filled = false;
		done &= moved;
	}
	return done;
}

/* A snapshot waits one pass after the unit has stopped, so that the records about it come first. */
static void after_drain(struct recorder *recorder, void *state, uint64_t now, unsigned requests)
{
	struct aux *aux = state;
	struct epoll_event events[16];

	if (aux->waker)
		epoll_wait(aux->waker, events, COUNT_OF(events), 0);
	if (requests & SIGNAL_SNAPSHOT)
		aux_request_snapshot(recorder);

	bool done = move_areas(aux);

	if (aux->snapshot && aux->snapshot != SNAPSHOT_MOVING)
		aux->snapshot++;
	if (aux->snapshot == SNAPSHOT_MOVING && done) {
		aux->snapshot = SNAPSHOT_NONE;
		aux->stalled = true;
	}
	if (!done || aux->snapshot) {
		recorder->schedule.flush = min_u64(recorder->schedule.flush, now + RETRY_PERIOD);
	} else if (aux->stalled) {
		aux->stalled = false;
		control_units(recorder, PERF_EVENT_IOC_ENABLE);
	}
}

static void stop(struct recorder *recorder, void *state)
{
	struct aux *aux = state;

	if (aux->setup.snapshot_size && aux->snapshot != SNAPSHOT_MOVING)
		aux->snapshot = SNAPSHOT_STOPPED;
	while (!move_areas(aux)) {
		aux->snapshot = SNAPSHOT_NONE;
		feed_flush_waiting(&recorder->feed);
		clock_sleep(RETRY_PERIOD);
	}
	aux->snapshot = SNAPSHOT_NONE;
}

static void release(struct recorder *recorder, void *state)
{
	struct aux *aux = state;

	(void)recorder;
	for (size_t i = 0; aux && i < aux->count; i++) {
		aux_area_unmap(&aux->slots[i].area);
		ring_close(&aux->slots[i].own_ring);
	}
	if (aux && aux->waker)
		close(aux->waker);
}

void aux_request_snapshot(struct recorder *recorder)
{
	struct aux *aux = feature_state(recorder, &aux_feature);

	if (!aux->setup.snapshot_size || aux->snapshot)
		return;
	control_units(recorder, PERF_EVENT_IOC_DISABLE);
	aux->snapshot = SNAPSHOT_ASKED;
}

bool aux_snapshot_is_pending(const struct recorder *recorder)
{
	return ((const struct aux *)feature_state(recorder, &aux_feature))->snapshot;
}

const struct feature aux_feature = {
	.add_events = aux_events_mark,
	.adjust_events = aux_events_adjust,
	.state_size = sizeof(struct aux),
	.state_extra = state_extra,
	.start = start,
	.describe = describe,
	.see_record = see_record,
	.after_drain = after_drain,
	.stop = stop,
	.release = release,
};
