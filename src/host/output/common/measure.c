#include "host/output/common/measure.h"

#include "host/output/common/sample_values.h"

int option_measure(void *field, const char *text, struct error *err)
{
	static const char *const names[] = {
		[MEASURE_SAMPLES] = "samples", [MEASURE_PERIOD] = "period", [MEASURE_TIME] = "time"
	};
	struct measure_choice *choice = field;

	*choice = (struct measure_choice){ MEASURE_VALUE, text };
	if (is_value_key(text))
		return 0;
	for (choice->measure = MEASURE_SAMPLES; choice->measure <= MEASURE_TIME;
	     choice->measure++) {
		if (text_equal(text, names[choice->measure]))
			return 0;
	}
	return fail_usage(err,
			  "'%s' is not samples, period or time\n"
			  "use one of these, or field.NAME or fetch.NAME for the sum of a value",
			  text);
}

unsigned measure_needs(const struct measure_choice *choice)
{
	return choice->measure == MEASURE_VALUE ? NEEDS_FIELDS : 0;
}
