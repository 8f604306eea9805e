/* What the actions of `keep` share. */
#ifndef CMD_KEEP_KEEP_H
#define CMD_KEEP_KEEP_H

#include "cmd/command.h"
#include "device/modes/keep/keeper.h"
#include "device/modes/record/settings.h"

struct keep_settings {
	struct keep_options keep;
	bool foreground;
	bool kernel;
	bool machine_checks;
	struct recording_settings record;

	bool json;
	bool follow;
	const char *output;
};

/* `command` may be NULL. Each returns what a command's run() does. */
int keep_start(struct keep_settings *settings, const char *name, char *const *command,
	       struct error *err);
int keep_list(bool json, struct error *err);

#endif
