/*
 * Joins a sampler to a destination, through the features that it is given. A mode calls, in this
 * order and on one thread, which is then the drain thread: recorder_open(), recorder_start(),
 * recorder_start_workload(), recorder_run(), recorder_finish() and, whatever happened,
 * recorder_close().
 */
#ifndef DEVICE_RECORDER_RECORDER_H
#define DEVICE_RECORDER_RECORDER_H

#include "device/output/destination.h"
#include "device/recorder/feature.h"

#define MAX_FEATURES 28

struct recorder;

/* What this points to must outlive the recorder. */
struct recorder_setup {
	struct record_options *options;
	const struct event_catalog *catalog;
	struct workload *workload; /* prepared; one with no pid when there is no COMMAND */
	const struct notifier *notifier;
	size_t feature_count;
	struct feature_use features[MAX_FEATURES]; /* with `feature` and `settings` set */
};

/* Opens the events, disabled, and takes all the memory that recording needs. NULL on failure. */
struct recorder *recorder_open(const struct recorder_setup *setup, struct error *err);

const struct event_plan *recorder_plan(const struct recorder *recorder);

/* The descriptor from signals_catch(). Signals stay caught after recorder_close(). */
int recorder_signal_fd(const struct recorder *recorder);

/* Starts the writer thread, describes the machine and its tasks, and enables the events. */
int recorder_start(struct recorder *recorder, struct destination *destination, struct error *err);

/* Waits until all so far is written. Fails if the destination has. */
int recorder_wait_for_writer(struct recorder *recorder, struct error *err);

/* Starts the workload, if there is one that has not started. */
int recorder_start_workload(struct recorder *recorder, struct error *err);

/* Records until the target ends, a limit is reached, a signal comes or a feature stops it. */
void recorder_run(struct recorder *recorder);

struct record_outcome {
	const char *end_reason;
	struct writer_totals totals;
	uint64_t throttles;	  /* how often the kernel paused sampling */
	uint64_t size_limit;	  /* or 0 */
	const struct error *stop; /* the write that failed, at a limit too; or NULL */
};

/* Writes the rest, and tells how it went. Fails if the destination did, other than at a limit. */
int recorder_finish(struct recorder *recorder, struct record_outcome *outcome, struct error *err);

void recorder_close(struct recorder *recorder);

#endif
