/* Assembles and loads the eBPF program that reads an event's values at each of its samples. */
#ifndef DEVICE_FEATURES_FETCH_PROGRAM_H
#define DEVICE_FEATURES_FETCH_PROGRAM_H

#include "device/kernel/fetch/plan.h"
#include "format/sample.h"

/* The program sends one of these for each value, into the sample's ring and just before it. */
struct fetched_value {
	uint32_t slot;
	int32_t status;	 /* below 0 if a read failed */
	uint64_t origin; /* for a global: where the program took its file to start */
	uint8_t bytes[FETCH_MAX_SIZE];
};

/* The key under which the map of origins says where a process has the start of a file. */
struct origin_key {
	uint32_t pid;
	uint32_t inode;
};

/* As a pid: the last process that mapped the file or was forked with it. */
#define LATEST_PROCESS UINT32_MAX

struct program_maps {
	int outputs; /* a bpf-output event for each CPU */
	int origins;
};

static inline bool fetch_needs_program(const struct fetch *fetch)
{
	return fetch->item.source == SOURCE_APPENDED && fetch->depth;
}

/* Where an expression starts from, but for a global's origin. False if a register is missing. */
static inline bool fetch_root_in(const struct fetch *fetch,
				 const struct sample_registers *registers, uint64_t *root)
{
	uint64_t index = 0;

	*root = fetch->number;
	if ((fetch->base && !sample_register(registers, fetch->base->perf, root)) ||
	    (fetch->index && !sample_register(registers, fetch->index->perf, &index)))
		return false;
	*root += index << fetch->scale;
	return true;
}

/* Sets `program` and `task_state` in the event's plan. Gives false and errno on failure. */
bool program_load(const struct event_spec *spec, const struct arch *kernel,
		  const struct program_maps *maps);

#endif
