/*
 * Tells which mapped files the samples touch. The device does not unwind, so any word of a stack
 * dump that points into a file's code counts. In doubt, as when the table is full, a file counts.
 */
#ifndef DEVICE_FEATURES_EMBED_UNSAMPLED_H
#define DEVICE_FEATURES_EMBED_UNSAMPLED_H

#include <stdatomic.h>

#include "format/task_records.h"

#define UNSAMPLED_RANGES 2048
#define SAMPLED_SLOTS 16384

/* Its ends are a process and a page in one number. */
struct unsampled_range {
	uint64_t first;
	uint32_t pages;
	uint16_t slot;
	bool exited;
};

/* The drain thread's, but for unsampled_was_touched(). */
struct unsampled {
	struct unsampled_range ranges[UNSAMPLED_RANGES]; /* sorted */
	size_t count;
	bool changed;			    /* a file has come to count; the caller clears it */
	atomic_bool sampled[SAMPLED_SLOTS]; /* by a hash of the file */
};

void unsampled_see_record(struct unsampled *table, const struct perf_event_header *record);
void unsampled_see_sample(struct unsampled *table, const struct sample *sample);
bool unsampled_was_touched(const struct unsampled *table, const struct mmap_record *mapping);

#endif
