/*
 * Tells which mapped files the samples touch. The device does not unwind, so any word of a stack
 * dump that points into a file's code counts. In doubt, as when the table is full, a file counts.
 */
#ifndef DEVICE_FEATURES_EMBED_UNSAMPLED_H
#define DEVICE_FEATURES_EMBED_UNSAMPLED_H

#include "device/kernel/sample_addresses.h"
#include "format/task_records.h"

#define UNSAMPLED_RANGES 2048
#define SAMPLED_SLOTS 16384

/* A mapping of a file that no sample has touched yet. */
struct unsampled_range {
	uint64_t first; /* the process in the upper half, and the number of its first page */
	uint32_t pages;
	uint16_t slot;
	bool exited;
};

/* Start with zeros. A file is known by its slot, a hash; files that share one count together. */
struct unsampled {
	struct unsampled_range ranges[UNSAMPLED_RANGES]; /* sorted */
	size_t count;
	uint64_t sampled[SAMPLED_SLOTS / 64]; /* a bit for each slot */

	/* Set by the owner: called when a file comes to count. After false it is called again. */
	bool (*touched)(void *context, uint16_t slot);
	void *context;
};

uint16_t unsampled_slot_of(const struct mmap_record *mapping);

void unsampled_see_record(struct unsampled *table, const struct perf_event_header *record);
void unsampled_see_sample(struct unsampled *table, const struct sample *sample,
			  const struct arch *arch);

#endif
