/* `record` as a function, for commands that are built on it. */
#ifndef CMD_RECORD_H
#define CMD_RECORD_H

#include "cmd/command.h"
#include "device/modes/record/settings.h"

struct record_settings {
	struct recording_settings recording;
	const char *output; /* NULL for the default; "-" for standard output */
	bool armor;
	bool quiet; /* no closing line */
};

/* `command` may be NULL. Returns what a command's run() does. */
int record_run(struct record_settings *settings, char *const *command, struct error *err);

/* Says what was recorded and lost, and what to type next unless `path` is NULL. */
void record_say_summary(const struct record_outcome *outcome, const char *path);

#endif
