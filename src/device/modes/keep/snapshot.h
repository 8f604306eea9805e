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
	uint8_t *buffer; /* SNAPSHOT_BUFFER_SIZE bytes, aligned to 8, from the owner */
	const struct notifier *notifier;
	uint64_t paid_at; /* when the replacements so far will be within their rate */
};

int snapshots_open(struct snapshots *snapshots, const struct snapshot_options *options,
		   const struct kept *kept, const struct notifier *notifier, struct error *err);

/*
 * Saves the window where retention.h says, if anywhere, and counts that. It completes the trigger,
 * and reports a failure.
 */
void snapshots_take(struct snapshots *snapshots, const struct kept *kept,
		    struct trigger_record *trigger, struct kept_counters *counters);

/* Saves what an earlier run has left in the ring, which is about to be replaced. */
int snapshots_rescue(const struct snapshots *snapshots, struct kept *kept, struct error *err);

#endif
