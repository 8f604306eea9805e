/*
 * Gathers the flags of several formats into one table of options. The format is known only when
 * the whole command line has been read, so the values are kept as text until then.
 */
#ifndef HOST_OUTPUT_FORMAT_FLAGS_H
#define HOST_OUTPUT_FORMAT_FLAGS_H

#include "host/output/common/output.h"

#define MAX_FORMAT_FLAGS 32

/* The values that were typed for each flag. The offsets of the gathered options lead in here. */
struct format_flag_values {
	struct text_list of[MAX_FORMAT_FLAGS];
};

struct format_flags {
	struct option_spec options[MAX_FORMAT_FLAGS + 1];
	char owners[MAX_FORMAT_FLAGS][96]; /* the formats that have each, as "folded and svg" */
	char help[MAX_FORMAT_FLAGS][256];
};

/* `formats` ends with NULL. A flag that several of them have is listed once. */
void format_flags_gather(struct format_flags *flags, const struct output_format *const *formats);

/* Parses the values into the format's `settings`, and refuses a flag that is not the format's. */
int format_flags_apply(const struct format_flags *flags, const struct format_flag_values *values,
		       const struct output_format *format, void *settings, struct error *err);

#endif
