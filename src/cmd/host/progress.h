/* A line on standard error that shows how far long work has come. A pipe or a file gets none. */
#ifndef CMD_HOST_PROGRESS_H
#define CMD_HOST_PROGRESS_H

#include "format/stream.h"

struct progress_line {
	bool enabled;
	bool shown;
	uint32_t calls;
	uint64_t next_time;
};

void progress_start(struct progress_line *progress);

/* Cheap enough to call for every record. */
void progress_update(struct progress_line *progress, const char *name, const struct source *source);

/* Takes the line away, until the next update. */
void progress_clear(struct progress_line *progress);

#endif
