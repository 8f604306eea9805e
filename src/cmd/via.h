/* --via, which runs a command on another machine. Only full builds have it; see host/via. */
#ifndef CMD_VIA_H
#define CMD_VIA_H

#include "cmd/command.h"

/*
 * A command takes --via by having one of these among its option groups.
 *
 * The first is for one that records. Unless that is `record` itself, the group's offset is that of
 * a `struct via_request *` in the settings, which is set when the command runs with --via.
 *
 * The second is for one that only prints. A device build lacks it, so its group must be the last.
 */
extern const struct option_spec via_record_options[];
extern const struct option_spec via_options[] OPTIONAL;

/* If `words` have --via, runs the command, sets `status` as its run() would, and returns true. */
OPTIONAL bool via_take_over(const struct command *command, char *const *words, int *status,
			    struct error *err);

#endif
