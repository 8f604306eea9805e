/* The options that `record`, `keep start`, `boot` and `top` share. */
#ifndef CMD_RECORD_OPTIONS_H
#define CMD_RECORD_OPTIONS_H

#include "device/recorder/options.h"

extern const struct option_spec record_event_options[];
extern const struct option_spec record_tracing_options[];
extern const struct option_spec record_limit_options[];

option_parser record_option_event; /* struct event_arguments: as -e */

/* Entries for a command's option groups, given the offset of its struct record_options. */
#define RECORD_OPTION_GROUPS(offset)                                                               \
	{ "What to record", target_option_specs,                                                   \
	  (offset) + offsetof(struct record_options, target) },                                    \
		{ "Samples", record_event_options, offset },                                       \
		{ "Tracing", record_tracing_options, offset },                                     \
	{                                                                                          \
		"Limits", record_limit_options, offset                                             \
	}

/* Prints the registers if an option asked for their list with '?', and says whether it did. */
bool record_options_list_registers(const struct record_options *options);

#endif
