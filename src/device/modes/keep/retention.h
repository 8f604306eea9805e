/*
 * Chooses the file for a snapshot. All that it knows is in the files' own leading triggers, so the
 * choice holds across restarts and power cuts, and the user may delete any of them.
 */
#ifndef DEVICE_MODES_KEEP_RETENTION_H
#define DEVICE_MODES_KEEP_RETENTION_H

#include "device/modes/keep/snapshot.h"

#define SNAPSHOT_NAME_SIZE (KEPT_NAME_LIMIT + 32)

/* How readily a snapshot gives way. It does so only to one of its own rank, or a lower one. */
enum snapshot_rank {
	RANK_NEW_CRASH,
	RANK_NEW,	 /* no older one has its kind of trigger */
	RANK_SAME_PLACE, /* an older one has crashed at that instruction, with other callers */
	RANK_REPEAT,
};

struct snapshot_place {
	char name[SNAPSHOT_NAME_SIZE]; /* empty if there is none */
	bool is_taken;
	enum snapshot_rank rank; /* of the new snapshot, if the place is taken */
	uint32_t serial;	 /* for the new snapshot */
	uint32_t dropped;	 /* the most that any file tells of */
};

/* The first free number, or else the snapshot that is missed least. It uses snapshots->buffer. */
void retention_choose(const struct snapshots *snapshots, const char *event_name,
		      const struct trigger_record *trigger, struct snapshot_place *place);

/* Returns false when every number up to `limit` is taken, and then leaves the last in `name`. */
bool retention_find_free(const struct snapshots *snapshots, const char *event_name, uint64_t limit,
			 char name[SNAPSHOT_NAME_SIZE]);

#endif
