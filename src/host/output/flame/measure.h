/* What a stack is weighed by, and the flag that chooses it. */
#ifndef HOST_OUTPUT_FLAME_MEASURE_H
#define HOST_OUTPUT_FLAME_MEASURE_H

#include "base/options.h"

enum measure {
	MEASURE_DEFAULT, /* the output chooses */
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	MEASURE_TIME,	 /* nanoseconds, running or waiting */
	MEASURE_WEIGHED, /* samples, shared out by period within each event; no flag names it */
};

option_parser option_measure; /* enum measure */

/* An entry for a format's options. `offset` is that of an enum measure in its settings. */
#define WEIGHT_OPTION(offset)                                                                      \
	{                                                                                          \
		"weight", 0, "MEASURE", option_measure, offset, "samples, period or time"          \
	}

#endif
