#include "device/features/hardware_trace/hardware_trace.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "device/features/hardware_trace/aux_events.h"
#include "device/features/hardware_trace/private.h"

#define RETRY_PERIOD MILLISECOND
#define REFUSED_RETRY_PERIOD (250 * MILLISECOND)

/*
 * A thread that is made while the kernel enables an inherited event can get it disabled, and pass
 * it on so. The units are therefore enabled this many times, over two seconds.
 */
#define ENABLE_ROUNDS 12

/* Also if only its options are given, which aux_events_mark() refuses. */
static bool wanted(const void *settings, const struct event_plan *plan)
{
	const struct hardware_trace_settings *asked = settings;

	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event_spec *spec = &plan->events.events[i];

		if (spec->attr.aux_sample_size || aux_unit_is_behind(spec))
			return true;
	}
	return asked->snapshot || asked->aux_sample || asked->kcore || asked->per_thread ||
	       plan->options->rings.aux;
}

static struct feature_memory more_memory(const void *settings, const struct event_plan *plan)
{
	size_t count = ((const struct hardware_trace_settings *)settings)->area_count;

	(void)plan;
	return (struct feature_memory){ .state = count * sizeof(struct aux_slot) };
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
	aux->stalled = target_is_attached(&plan->target); /* see ENABLE_ROUNDS */
	return aux_slots_open(aux, drain, err);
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

/* The cause may pass, so the unit is tried again, but not so often that it keeps a CPU busy. */
static void note_refusal(struct aux *aux, const struct drain *drain)
{
	if (!aux->refused)
		notify(drain_plan(drain)->notifier,
		       "the driver of %s refuses to start it, so trace is missing\n"
		       "end other traces, which may hold the unit or its sink, or leave out terms",
		       aux->setup.spec->pmu);
	aux->refused = true;
	aux->enables_owed = 1;
	aux->next_enable = clock_now() + REFUSED_RETRY_PERIOD;
}

static bool see_record(void *state, struct drain *drain, const struct perf_event_header *record)
{
	struct aux *aux = state;
	struct cursor in = record_body(record);
	uint64_t offset = cursor_u64(&in);
	uint64_t size = cursor_u64(&in);

	if (record->type != PERF_RECORD_AUX || !(cursor_u64(&in) & PERF_AUX_FLAG_TRUNCATED))
		return true;
	drain_count_loss(drain, LOSS_TRACE_GAP, 1);
	/* An area that was never written to is not full: its driver has refused to start. */
	if (offset || size)
		aux->stalled = true;
	else
		note_refusal(aux, drain);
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

static void enable_when_due(struct aux *aux, struct drain *drain, uint64_t now)
{
	if (aux->stalled) {
		aux->stalled = false;
		aux->enables_owed = ENABLE_ROUNDS;
		aux->next_enable = now;
	}
	if (aux->enables_owed && now >= aux->next_enable) {
		control_units(drain, PERF_EVENT_IOC_ENABLE);
		aux->next_enable =
			clock_now() + (RETRY_PERIOD << (ENABLE_ROUNDS - aux->enables_owed));
		aux->enables_owed--;
	}
	if (aux->enables_owed)
		drain_wake_by(drain, aux->next_enable);
}

/* A snapshot waits one pass after the unit has stopped, so that the records about it come first. */
static void after_drain(void *state, struct drain *drain, uint64_t now)
{
	struct aux *aux = state;
	struct epoll_event events[16];

	if (aux->waker)
		epoll_wait(aux->waker, events, COUNT_OF(events), 0);

	bool done = move_areas(aux, drain);

	/* Once more, for a thread that was being made the first time. */
	if (aux->snapshot == SNAPSHOT_ASKED)
		control_units(drain, PERF_EVENT_IOC_DISABLE);
	if (aux->snapshot && aux->snapshot != SNAPSHOT_MOVING)
		aux->snapshot++;
	if (aux->snapshot == SNAPSHOT_MOVING && done) {
		aux->snapshot = SNAPSHOT_NONE;
		aux->stalled = true;
	}
	if (!done || aux->snapshot)
		drain_flush_by(drain, now + RETRY_PERIOD);
	else if (!drain_has_stopped(drain))
		enable_when_due(aux, drain, now);
}

static void explain_empty_trace(const struct aux *aux, const struct drain *drain)
{
	for (size_t i = 0; i < aux->count; i++) {
		if (aux_area_was_written(&aux->slots[i].area))
			return;
	}
	if (aux->count && !aux->refused)
		notify(drain_plan(drain)->notifier,
		       "the trace is empty: no traced code ran, or firmware forbids tracing\n"
		       "check that the target runs on a traced CPU, and --filter and :u or :k");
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
	explain_empty_trace(aux, drain);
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
static void begin_snapshot(void *state, struct drain *drain, const struct trigger_record *trigger)
{
	struct aux *aux = state;

	(void)trigger;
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

PACKED_FEATURE(hardware_trace, .wanted = wanted) = {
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
