/* The output of `perflet annotate`. Its settings are annotate_settings. */
#ifndef HOST_OUTPUT_ANNOTATE_ANNOTATE_H
#define HOST_OUTPUT_ANNOTATE_ANNOTATE_H

#include "host/output/annotate/source_files.h"
#include "host/output/common/output.h"
#include "host/output/table/view.h"

struct annotate_settings {
	const char *symbol; /* NULL for the hottest function */
	struct view_options view;
	struct source_options sources;
	bool shows_all;
	bool shows_bytes;
};

extern const struct option_spec annotate_options[];
extern const struct output_format annotate_format;

#endif
