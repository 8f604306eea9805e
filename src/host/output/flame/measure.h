/* The outputs that are made from a tree of stacks. Their settings are a struct flame_options. */
#ifndef HOST_OUTPUT_FLAME_MEASURE_H
#define HOST_OUTPUT_FLAME_MEASURE_H

#include "host/output/common/output.h"

/* What a stack is weighed by. */
enum measure {
	MEASURE_DEFAULT, /* the output chooses */
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	MEASURE_TIME, /* nanoseconds, running or waiting */
};

option_parser option_measure; /* enum measure */

struct flame_options {
	enum measure measure;
	const char *title; /* or NULL */
};

extern const struct output_format folded_format;
extern const struct output_format svg_format;

#endif
