/* The formats of `perflet export`. */
#ifndef HOST_OUTPUT_FORMATS_H
#define HOST_OUTPUT_FORMATS_H

#include "host/output/common/output.h"

/* Ended by NULL. */
extern const struct output_format *const export_formats[];

/* Each fails with a usage error that lists the choices. */
const struct output_format *output_format_by_name(const char *name, struct error *err);
const struct output_format *output_format_by_extension(const char *path, struct error *err);

#endif
