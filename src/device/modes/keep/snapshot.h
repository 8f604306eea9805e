/* Saves a kept event's window as numbered recordings. Nothing here allocates. */
#ifndef DEVICE_MODES_KEEP_SNAPSHOT_H
#define DEVICE_MODES_KEEP_SNAPSHOT_H

#include "device/modes/keep/folder.h"
#include "format/encoder.h"

/* Room for any chunk that this build writes. */
#define SNAPSHOT_BUFFER_SIZE (ENCODER_MAX_BATCH + KIB)

#define MAX_SNAPSHOTS 10000

struct snapshot_options {
	const char *folder; /* NULL for the event's own */
	bool limited;	    /* `limit` was given */
	uint64_t limit;
};

struct snapshots {
	int folder;
	uint64_t limit;
	uint8_t *buffer; /* SNAPSHOT_BUFFER_SIZE bytes, from the owner */
	const struct notifier *notifier;
};

int snapshots_open(struct snapshots *snapshots, const struct snapshot_options *options,
		   const struct kept *kept, const struct notifier *notifier, struct error *err);

/*
 * Saves the window under the first free number. Returns false when there is none up to the limit,
 * or after a failure, which it reports.
 */
bool snapshots_take(const struct snapshots *snapshots, const struct kept *kept,
		    const struct trigger_record *trigger);

/* Saves what an earlier run has left in the ring, which is about to be replaced. */
int snapshots_rescue(const struct snapshots *snapshots, struct kept *kept, struct error *err);

#endif
