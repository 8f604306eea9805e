/* The plain mode: one recording, to a file, a pipe or a port. */
#ifndef DEVICE_MODES_RECORD_RECORD_H
#define DEVICE_MODES_RECORD_RECORD_H

#include "device/modes/record/settings.h"

struct record_job {
	/* Set by the caller. */
	struct recording_settings *settings;
	struct workload *workload;
	const char *output; /* "-" for standard output */
	bool armor;
	const struct notifier *notifier;

	/* Called once the recording is over, also after a failed write; may be NULL. */
	void (*summarize)(const struct record_outcome *outcome,
			  const char *path); /* `path` is NULL unless it is a regular file */

	int signal_fd; /* set by record_to_file(): from signals_catch(), or -1 */
};

/* A command that could not be executed is a failure too, and leaves workload->status. */
int record_to_file(struct record_job *job, struct error *err);

#endif
