/* How the recorder divides its memory. docs/architecture.md has the plan at the defaults. */
#ifndef DEVICE_RECORDER_MEMORY_PLAN_H
#define DEVICE_RECORDER_MEMORY_PLAN_H

#include "device/recorder/event_plan.h"

struct memory_plan {
	size_t sample_ring;   /* for each CPU */
	size_t metadata_ring; /* for each CPU */
	size_t arena;
	size_t encoder;
	uint64_t lacking; /* if --memory was refused as too little, by how much */
};

#define MOST_BUDGET GIB

/*
 * `tables` is what the arena holds besides the encoder, the writer and the writer's queue. Where
 * it sets `lacking`, the caller adds the remedy to the message.
 */
int memory_plan_make(struct memory_plan *memory, const struct event_plan *plan, size_t tables,
		     struct error *err);

/* What all rings take. With -m, this may be more than a 32-bit program can address. */
uint64_t memory_plan_rings(const struct memory_plan *memory, const struct event_plan *plan);

/* Halves a ring after the kernel refused to lock them. Returns false when they cannot shrink. */
bool memory_plan_shrink_rings(struct memory_plan *memory);

/* Shrinks the events' stack dumps to an eighth of a ring. Returns the largest. */
size_t memory_plan_fit_dumps(const struct memory_plan *memory, struct event_plan *plan);

#endif
