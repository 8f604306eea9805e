/* How the recorder divides its memory. docs/architecture.md has the plan at the defaults. */
#ifndef DEVICE_RECORDER_PLAN_H
#define DEVICE_RECORDER_PLAN_H

#include "base/error.h"

struct recorder;

struct plan {
	uint64_t budget;	/* all of it: the program, the rings and the arena */
	uint64_t sample_ring;	/* for each CPU */
	uint64_t metadata_ring; /* for each CPU */
	uint64_t other_rings;	/* what features map besides; they set it in adjust_events() */
	size_t aux_areas;
	size_t arena;
	size_t encoder;
};

/* `tables` is what the arena holds besides the encoder, the writer and the staging queue. */
int plan_memory(struct recorder *recorder, size_t tables, struct error *err);

/* Halves a ring after the kernel refused to lock them. Returns false when they cannot shrink. */
bool plan_shrink_rings(struct plan *plan);

/* Shrinks the events' stack dumps until a ring holds eight samples. Returns the largest. */
size_t plan_fit_dumps(struct recorder *recorder);

#endif
