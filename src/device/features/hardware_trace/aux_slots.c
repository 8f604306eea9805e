/* Gives each CPU or thread an AUX area, after a ring that one of the unit's events has mapped. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/units.h"
#include "device/features/hardware_trace/aux_events.h"
#include "device/features/hardware_trace/private.h"

#define LEAST_AREA_SIZE (16 * KIB)

static const char lock_remedy[] = "raise kernel.perf_event_mlock_kb or ulimit -l";
static const char free_remedy[] = "free some memory, or see dmesg";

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
	slot->owner = ring->fd;
	slot->area =
		(struct aux_area){ ring, .buffer = { .tid = (uint32_t)tid, .cpu = UINT32_MAX } };
	return 0;
}

/* Any of the unit's events on the CPU will do, even if its thread exits. There may be none. */
static int find_owner(const struct aux *aux, const struct drain *drain, unsigned cpu)
{
	size_t count;

	for (const struct counter *counter = perf_sampler_counters(aux->sampler, &count); count--;
	     counter++) {
		if (is_unit(drain, counter) && counter->cpu == cpu)
			return counter->fd;
	}
	return -1;
}

/*
 * Each CPU's sample ring passes to an event of the unit. The recorder still polls the silent event
 * that had the ring, which does not hang up when the target exits or the CPU goes offline.
 */
static int open_for_cpus(struct aux *aux, const struct drain *drain, struct error *err)
{
	size_t count;

	for (struct ring *ring = perf_sampler_rings(aux->sampler, &count);
	     aux->count < aux->capacity; ring++) {
		struct aux_slot *slot = &aux->slots[aux->count++];

		slot->area = (struct aux_area){ ring,
						.buffer = { .tid = UINT32_MAX, .cpu = ring->cpu } };
		slot->owner = find_owner(aux, drain, ring->cpu);
		if (slot->owner >= 0)
			ring_unmap(ring);
	}
	for (struct aux_slot *slot = aux->slots; slot < aux->slots + aux->count; slot++) {
		if (slot->owner >= 0 &&
		    (ring_map_again(slot->area.ring, slot->owner, err) < 0 ||
		     perf_sampler_reconnect(aux->sampler, slot->area.ring, slot->owner, err) < 0))
			return -1;
	}
	return 0;
}

/*
 * The kernel says ENOMEM when it is short of pages, and also when the driver declines, whatever
 * the reason. A driver that declines even the smallest area has no way to trace that CPU.
 */
static bool map_largest(struct aux_slot *slot, uint64_t size)
{
	for (slot->area.size = size; !aux_area_map(&slot->area, slot->owner);
	     slot->area.size /= 2) {
		if (errno != ENOMEM || slot->area.size <= LEAST_AREA_SIZE)
			return false;
	}
	return true;
}

/* All areas count against one limit on locked memory, so they shrink together to meet it. */
static int map_areas(struct aux *aux, struct error *err)
{
	struct aux_setup *setup = &aux->setup;

	for (size_t done = 0; done < aux->count;) {
		struct aux_slot *slot = &aux->slots[done];

		slot->area.overwrites = setup->snapshot_size || setup->slice_size;
		slot->area.buffer.stream = (uint32_t)done++;
		if (slot->owner < 0 || map_largest(slot, setup->area_size) || errno == ENOMEM)
			continue;
		if (errno != EPERM || setup->area_size <= LEAST_AREA_SIZE)
			return fail_errno(err, errno, "cannot map an AUX area\n%s",
					  errno == EPERM ? lock_remedy : "try another -m ,SIZE");
		while (done)
			aux_area_unmap(&aux->slots[--done].area);
		setup->area_size /= 2;
	}
	return 0;
}

/* Says which areas are missing or smaller than `planned`. It fails if all are missing. */
static int tell_of_areas(const struct aux *aux, const struct event_plan *plan, uint64_t planned,
			 struct error *err)
{
	const struct aux_setup *setup = &aux->setup;
	struct cpu_set declined = { 0 };
	uint64_t smallest = UINT64_MAX;
	bool any_declined = false;

	for (const struct aux_slot *slot = aux->slots; slot < aux->slots + aux->count; slot++) {
		if (slot->area.data) {
			smallest = min_u64(smallest, slot->area.size);
		} else if (slot->owner >= 0) {
			any_declined = true;
			if (!setup->per_thread)
				cpu_set_add(&declined, slot->area.ring->cpu);
		}
	}
	if (smallest < planned)
		notify(plan->notifier, "%s AUX area is %s only\n%s",
		       smallest < setup->area_size ? "an" : "each", format_size(smallest).text,
		       smallest < setup->area_size ? free_remedy : lock_remedy);
	if (!any_declined)
		return 0;
	error_set(err, 0, false, "the driver of %s sets up no trace", setup->spec->pmu);
	aux_unit_append_cpus(err, &declined);
	error_append(err, "\n%s",
		     aux->unit && aux->unit->no_area_remedy ? aux->unit->no_area_remedy
							    : free_remedy);
	if (smallest == UINT64_MAX)
		return -1;
	notify(plan->notifier, "%s", err->text);
	return 0;
}

int aux_slots_open(struct aux *aux, struct drain *drain, struct error *err)
{
	const struct event_plan *plan = drain_plan(drain);
	uint64_t planned = aux->setup.area_size;

	if (aux->setup.per_thread) {
		aux->waker = epoll_create1(EPOLL_CLOEXEC);
		drain_watch(drain, aux->waker);
	}
	if (aux->setup.per_thread ? target_each_thread(&plan->target, open_for_thread, aux)
				  : open_for_cpus(aux, drain, err))
		return -1;
	return map_areas(aux, err) ? -1 : tell_of_areas(aux, plan, planned, err);
}
