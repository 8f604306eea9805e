/* What a stack is weighed by, and the flag that chooses it in every output that has the choice. */
#ifndef HOST_OUTPUT_COMMON_MEASURE_H
#define HOST_OUTPUT_COMMON_MEASURE_H

#include "base/options.h"

enum measure {
	MEASURE_DEFAULT, /* the output chooses */
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	MEASURE_TIME,	 /* nanoseconds, running or waiting */
	MEASURE_VALUE,	 /* the sum of a field or a fetched value; see value_sums.h */
	MEASURE_WEIGHED, /* samples, shared out by period within each event; no flag names it */
};

/* What --weight asked for. All zeros leaves the choice to the output. */
struct measure_choice {
	enum measure measure;
	const char *name; /* as it was typed: "time", "field.count" */
};

option_parser option_measure; /* struct measure_choice */

/* An entry for a table of options. `member` is a struct measure_choice in the struct `type`. */
#define WEIGHT_OPTION(type, member)                                                                \
	{                                                                                          \
		"weight", 0, "MEASURE", option_measure, offsetof(type, member),                    \
			"weigh by samples, period, time, field.NAME or fetch.NAME"                 \
	}

/* The enum needs of weighing by it. */
unsigned measure_needs(const struct measure_choice *choice);

#endif
