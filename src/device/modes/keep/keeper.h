/*
 * Makes a recorder a kept event. The calls interleave with the recorder's:
 *
 *	keeper_prepare(), keeper_open(), recorder_open(), keeper_start(), recorder_run(),
 *	keeper_finish(), and whatever happened keeper_close() and recorder_close().
 *
 * Where the folder comes late, as in a boot, the recorder is started on a destination that holds
 * chunks back. Its writer thread then calls keeper_open() and keeper_attach(), and passes those
 * chunks and all later calls on to keeper->destination. None of these allocates.
 */
#ifndef DEVICE_MODES_KEEP_KEEPER_H
#define DEVICE_MODES_KEEP_KEEPER_H

#include "device/modes/keep/snapshot.h"
#include "device/recorder/recorder.h"

/* All zeros gives the defaults. */
struct keep_options {
	uint64_t size;
	uint64_t sync;
	struct snapshot_options snapshots;
};

struct keeper {
	struct destination destination;
	struct keep_options options;
	struct kept kept;
	struct snapshots snapshots;
	struct recorder *recorder;
	uint32_t pid;
	int openings; /* inotify, which tells that a reader has come; or -1 */
	bool watched; /* it works */
	bool claimed;
	atomic_bool attached;

	/* The drain thread's. */
	size_t epoch; /* how far the ring was filled when the last checkpoint was complete */
	uint64_t next_segment;
	uint64_t next_sync;
	unsigned fired; /* triggers that the writer has not been told of */
	bool crashed;	/* the target's exit has had its snapshot */
	bool wants_flush;

	/* A request to the writer, whose it is while `asked` is set. */
	atomic_bool asked;
	uint64_t asked_at;
	unsigned asked_snapshots;

	/* The writer thread's. */
	atomic_size_t written; /* the ring's head, in as many bits as are atomic */
	bool serving;
	atomic_bool unsynced;
	atomic_bool wants_sync; /* the drain thread, which wakes anyway, keeps the time */
	uint64_t counted_head;	/* the ring's, when the counters were last written */
	struct kept_counters counters;
};

extern const struct feature keeper_feature;

/* Makes `record` the options of a kept event. */
void keeper_prepare(struct keeper *keeper, const struct keep_options *options,
		    struct record_options *record);

/* Claims the name. */
int keeper_open(struct keeper *keeper, const char *name, const struct notifier *notifier,
		struct error *err);

/* Saves an earlier window, and makes the ring, of keeper->options.size. */
int keeper_attach(struct keeper *keeper, struct error *err);

/* Attaches, and starts the recorder and its workload. The event is live afterwards. */
int keeper_start(struct keeper *keeper, struct error *err);

/* In place of recorder_finish(). */
int keeper_finish(struct keeper *keeper, struct error *err);

/* Its second half, for an owner that has finished the recorder itself. */
void keeper_conclude(struct keeper *keeper, const char *reason);

void keeper_close(struct keeper *keeper);

#endif
