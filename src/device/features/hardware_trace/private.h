/* The state of a hardware trace that is being recorded, for the files of this folder alone. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_PRIVATE_H
#define DEVICE_FEATURES_HARDWARE_TRACE_PRIVATE_H

#include "device/features/hardware_trace/aux_area.h"
#include "device/features/hardware_trace/aux_unit.h"

/* One for each CPU that is recorded, or with --per-thread for each thread. */
struct aux_slot {
	struct aux_area area;
	struct ring own_ring; /* a thread's. A CPU's area follows the sample ring. */
	int owner;	      /* while starting: the unit's event that has mapped the ring, or -1 */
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
	bool stalled; /* an event may be disabled that should not be */
	bool refused; /* the driver has refused to start an event, and the user was told */
	bool described;
	unsigned enables_owed;
	uint64_t next_enable; /* by clock_now() */
	int waker; /* an epoll over the threads' rings, which hang up when they exit; or 0 */
	size_t count;
	struct aux_slot slots[];
};

static inline bool is_unit(const struct drain *drain, const struct counter *counter)
{
	return drain_plan(drain)->events.events[counter->event].roles & ROLE_AUX;
}

/* Fills the slots and maps their areas. A CPU that cannot be traced has none, and is named. */
int aux_slots_open(struct aux *aux, struct drain *drain, struct error *err);

#endif
