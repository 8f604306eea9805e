/*
 * A call's own tracepoint has only the first 63 bytes of its path. An eBPF program puts a longer
 * one into the ring just before the tracepoint's sample, which then takes it over.
 */
#ifndef DEVICE_FEATURES_SYSCALLS_LONG_PATHS_H
#define DEVICE_FEATURES_SYSCALLS_LONG_PATHS_H

#include "device/kernel/tracepoints/traced.h"
#include "device/recorder/drain.h"

#define LONG_PATH_SIZE 504 /* what a program's stack holds */
#define MOST_PATH_EVENTS 32

struct long_path {
	uint32_t tid; /* 0 once it is used */
	char text[LONG_PATH_SIZE];
};

struct long_paths {
	uint32_t first;	 /* of the tracepoints in the event list */
	uint32_t output; /* the event after them; 0 if there is none */
	uint32_t last;
	struct tracefs_field places[MOST_PATH_EVENTS];
	struct long_path waiting[8]; /* by CPU; a collision leaves a path cut */
	uint8_t raw[UINT8_MAX + LONG_PATH_SIZE + 16];
};

/* Call it right after adding the tracepoints. */
void long_paths_add_events(struct event_plan *plan);

/* `first` is the first of those tracepoints. Without eBPF this does nothing, and paths stay cut. */
void long_paths_start(struct long_paths *paths, const struct drain *drain, uint32_t first);

/* Returns false to drop the sample. */
bool long_paths_see(struct long_paths *paths, uint32_t event, struct sample *sample);

#endif
