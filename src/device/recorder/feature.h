/*
 * A part of the recorder that can be left out: a file and a line in features.c. Any hook may be
 * NULL. After `start` no hook may allocate or map memory.
 */
#ifndef DEVICE_RECORDER_FEATURE_H
#define DEVICE_RECORDER_FEATURE_H

#include "device/output/writer.h"

struct counter;
struct recorder;

struct feature {
	/* Asked once the -e arguments are parsed. NULL means always. */
	bool (*wanted)(const struct recorder *recorder);

	/* Adds or changes events, before and after the options are applied to them. */
	int (*add_events)(struct recorder *recorder, struct error *err);
	int (*adjust_events)(struct recorder *recorder, struct error *err);

	/* Its state comes from the arena as zeros: this much, and more if it has state_extra(). */
	size_t state_size;
	size_t (*state_extra)(const struct recorder *recorder);

	/* A descriptor of an event has been opened. This may also come before start(). */
	int (*attach)(struct recorder *recorder, void *state, const struct counter *counter,
		      struct error *err);

	/* The events are open, and give no records yet. */
	int (*start)(struct recorder *recorder, void *state, struct error *err);

	/* The rest run on the drain thread, which must not wait, except for supplement(). */

	/* Puts into recorder->feed.sink what a reader must know: at the start and at checkpoints.
	 */
	void (*describe)(struct recorder *recorder, void *state);

	/* A process was found running, and its threads and mappings have been put. */
	void (*describe_process)(struct recorder *recorder, void *state, int pid);

	/* Each of the kernel's other records, synthesized ones too. False drops it. */
	bool (*see_record)(struct recorder *recorder, void *state,
			   const struct perf_event_header *record);

	/* May point the sample at other memory, but not write to the ring. False drops it. */
	bool (*see_sample)(struct recorder *recorder, void *state, uint32_t event,
			   struct sample *sample);

	/* After each pass over the rings. `requests` is a set of enum signal_request. */
	void (*after_drain)(struct recorder *recorder, void *state, uint64_t now,
			    unsigned requests);

	/* The events are disabled and the rings are empty, but the feed still takes records. */
	void (*stop)(struct recorder *recorder, void *state);

	/* On the writer thread, where reading files is fine: before each batch, and at each tick.
	 */
	void (*supplement)(struct recorder *recorder, void *state, const struct writer_turn *turn);

	/* Once, whatever went wrong before. `state` is NULL if the arena was never mapped. */
	void (*release)(struct recorder *recorder, void *state);
};

#define MAX_FEATURES 24

struct active_feature {
	const struct feature *feature;
	void *state;
};

struct features {
	struct active_feature items[MAX_FEATURES];
	size_t count;
};

/* Fills recorder->features with those that are wanted. */
void features_choose(struct recorder *recorder);

size_t feature_memory(const struct recorder *recorder, const struct feature *feature);

/* NULL when the feature is not in use. */
void *feature_state(const struct recorder *recorder, const struct feature *feature);

/* Runs the statement that follows with `active` at each feature that has this hook. */
#define FOR_EACH_FEATURE(active, recorder, hook)                                                   \
	for (const struct active_feature *active = (recorder)->features.items;                     \
	     (active) < (recorder)->features.items + (recorder)->features.count; (active)++)       \
		if ((active)->feature->hook)

/* Shows the record to the features. Returns false if one of them drops it. */
bool features_see_record(struct recorder *recorder, const struct perf_event_header *record);

#endif
