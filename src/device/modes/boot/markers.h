/* Turns the kernel's log and its boot-time trace buffer into markers on the samples' clock. */
#ifndef DEVICE_MODES_BOOT_MARKERS_H
#define DEVICE_MODES_BOOT_MARKERS_H

#include "base/file.h"
#include "device/output/writer_turn.h"
#include "device/recorder/event_plan.h"

struct markers {
	int log;	      /* /dev/kmsg */
	int trace;	      /* tracefs's root until its buffer is imported; then -1 */
	bool in_arguments;    /* the log is listing those of init, or its environment */
	int64_t log_offset;   /* from the log's clock to the samples' */
	uint64_t trace_limit; /* of the recording's size: past it only initcalls are taken */
	struct line_reader reader;
};

/* Maps memory, so it belongs in a feature's start(). */
void markers_open(struct markers *markers, struct event_plan *plan, bool with_trace);

/* On the writer thread: puts what is new. */
void markers_import(struct markers *markers, struct writer_turn *turn);

/* Puts the lines of a file, at the present time. */
void markers_import_file(struct markers *markers, const char *path, struct writer_turn *turn);

#endif
