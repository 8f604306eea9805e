/* The outputs of `perflet script`. Their settings are a struct script_settings. */
#ifndef HOST_OUTPUT_SCRIPT_SCRIPT_H
#define HOST_OUTPUT_SCRIPT_SCRIPT_H

#include "host/output/common/output.h"

/* What is shown on request, as with perf's -F +FIELD. */
enum script_field {
	FIELD_PID = 1 << 0,
	FIELD_SOURCE_LINE = 1 << 1,
	FIELD_USER_REGISTERS = 1 << 2, /* also those that were recorded only for unwinding */
	FIELD_BRANCH_STACK = 1 << 3,
};

struct script_settings {
	bool json;
	unsigned fields; /* enum script_field */
	bool nanoseconds;
	bool show_lost;
};

extern const struct option_spec script_options[];

/* One of the two formats below, with the needs that the settings add. */
struct output_format script_format_for(const struct script_settings *settings);

extern const struct output_format script_text_format;
extern const struct output_format script_json_format;

#endif
