/* For --sort line and --sort file: the modules in which samples fell on no known line. */
#ifndef HOST_OUTPUT_REPORT_MISSING_LINES_H
#define HOST_OUTPUT_REPORT_MISSING_LINES_H

#include "host/resolve/model/resolved.h"

/* All zeros is the start. */
struct missing_lines {
	VECTOR(struct module_lines) modules; /* by id */
	uint64_t samples;
};

void missing_lines_add(struct missing_lines *missing, const struct resolved *sample);

/* Names those modules, with the remedy. Call it once, at the end. */
void missing_lines_report(struct missing_lines *missing, const struct notifier *notifier);

void missing_lines_free(struct missing_lines *missing);

#endif
