/*
 * What the formats that are streams of records have in common. The records go through a selector,
 * which applies the filters, and through a merger if there are several inputs.
 */
#ifndef HOST_OUTPUT_RECORDS_CONVERTER_H
#define HOST_OUTPUT_RECORDS_CONVERTER_H

#include "host/output/common/output.h"

struct converter_settings {
	bool unwound;
};

extern const struct option_spec converter_options[];

/*
 * These are the hooks of a struct output_format whose settings are a struct converter_settings.
 * The converter takes `file` over. If that is NULL, because it could not be opened, so is the
 * result.
 */
void *converter_create(const struct output_context *context, struct sink *file, struct error *err);
int converter_add(void *state, const struct perf_event_header *record, struct error *err);
int converter_end_input(void *state, struct error *err);
int converter_finish(void *state, struct error *err);

#endif
