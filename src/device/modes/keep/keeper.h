/*
 * Makes a recorder a kept event. The calls interleave with the recorder's:
 *
 *	keeper_prepare(), keeper_open(), recording_open() with keeper_feature_use(), keeper_start(),
 *	recorder_run(), recorder_finish(), keeper_conclude(), and whatever happened keeper_close().
 *
 * Where the folder comes late, as in a boot, the recorder is started on a destination that holds
 * chunks back. Its writer thread then calls keeper_open() and keeper_attach(), and passes those
 * chunks and all later calls on to keeper->destination. None of these allocates.
 */
#ifndef DEVICE_MODES_KEEP_KEEPER_H
#define DEVICE_MODES_KEEP_KEEPER_H

#include <stdatomic.h>

#include "device/modes/keep/crash_watch.h"
#include "device/modes/keep/snapshot.h"
#include "device/modes/keep/trigger_queue.h"
#include "device/recorder/recorder.h"

/* All zeros gives the defaults. */
struct keep_options {
	uint64_t size;
	uint64_t sync;
	struct snapshot_options snapshots;
};

/* What the writer thread tells the drain thread. */
struct keeper_gauges {
	atomic_bool attached;  /* there is a ring */
	atomic_bool watched;   /* inotify tells when a reader opens it */
	atomic_bool unsynced;  /* it has been written to since the last sync */
	atomic_bool answering; /* set by the drain thread with a request, until that is served */
	atomic_bool
		patient; /* set by the drain thread while it records: a write may wait for space */
	atomic_size_t written;	 /* the ring's head, in as many bits as are atomic */
	atomic_size_t described; /* bytes of metadata that the last whole checkpoint took */
};

/* The drain thread's message to the writer thread. */
struct keeper_request {
	uint64_t asked_at; /* all that happened before this is in the queue; 0 if no reader waits */
	bool sync;
};

struct keeper {
	/* These do not change while the recorder runs. */
	struct keep_options options;
	struct event_arguments *arguments; /* the recorder's, if they may hold triggers */
	const struct event_list *events;
	struct crash_events crash_events;
	int openings; /* inotify, which tells that a reader has come; or -1 */

	struct keeper_gauges gauges;
	/* For the next snapshot, if it has an `event`. The writer thread's while `answering` is
	 * set. */
	struct trigger_record trigger;

	/* The writer thread's while it runs. */
	struct destination destination;
	struct kept kept;
	struct snapshots snapshots;
	bool claimed;
	bool describing;	       /* no batch has followed the last checkpoint yet */
	bool measuring;		       /* the chunks are those of a checkpoint's own segment */
	size_t described;	       /* its bytes of metadata so far */
	struct keeper_request request; /* what is still to be done */
	uint64_t counted_head;	       /* the ring's, when the counters were last written */
	uint64_t samples;	       /* that the recorder has written, here or before the ring */
	struct kept_counters counters;

	/* The drain thread's until it stops. */
	struct trigger_queue triggers;
	struct trigger_record exit; /* when and whose, in case the target has exited */
	bool crashed;		    /* the target's exit has had its trigger */
};

extern const struct feature keeper_feature;

static inline struct feature_use keeper_feature_use(struct keeper *keeper)
{
	return (struct feature_use){ .feature = &keeper_feature, .settings = keeper };
}

void keeper_prepare(struct keeper *keeper, const struct keep_options *options);

/* Claims the name. */
int keeper_open(struct keeper *keeper, const char *name, const struct notifier *notifier,
		struct error *err);

/* Saves an earlier window, and makes the ring, of keeper->options.size. */
int keeper_attach(struct keeper *keeper, struct error *err);

/* Attaches, and starts the recorder and its workload. The event is live afterwards. */
int keeper_start(struct keeper *keeper, struct recorder *recorder, struct workload *workload,
		 struct error *err);

/* After recorder_finish(): takes the last snapshots, and marks the event as stopped. */
void keeper_conclude(struct keeper *keeper, const struct record_outcome *outcome);

void keeper_close(struct keeper *keeper);

/* The feature's hooks on the writer thread. Their state is this. */
struct keeper_writer_state {
	struct keeper *keeper;
	_Alignas(8) uint8_t snapshot_buffer[SNAPSHOT_BUFFER_SIZE];
};

void keeper_receive(void *state, struct writer_turn *turn, const void *message);
void keeper_forget(void *state, struct writer_turn *turn);
void keeper_supplement(void *state, struct writer_turn *turn);

#endif
