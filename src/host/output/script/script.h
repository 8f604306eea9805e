/* The outputs of `perflet script`. Their settings are a struct script_settings. */
#ifndef HOST_OUTPUT_SCRIPT_SCRIPT_H
#define HOST_OUTPUT_SCRIPT_SCRIPT_H

#include "host/output/common/output.h"
#include "host/output/script/fields.h"

struct script_settings {
	bool json;
	bool sched;
	struct field_choice fields;
	bool hide_stacks;
	bool whole_paths; /* of source files */
	bool nanoseconds;
	bool since_first; /* times count from the first line */
	bool since_previous;
	bool latency_layout;
	bool show_lost;
	bool show_switches;
	bool show_tasks;
	bool show_mappings;
	bool show_cgroups;
	bool show_namespaces;
};

extern const struct option_spec script_options[];

/* Checks the settings, and gives one of the two formats below with the needs that they call for. */
int script_configure(const struct script_settings *settings, struct output_format *format,
		     struct error *err);

extern const struct output_format script_text_format;
extern const struct output_format script_json_format;

#endif
