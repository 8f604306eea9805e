#include "host/output/flame/measure.h"

#include "base/text.h"

int option_measure(void *field, const char *text, struct error *err)
{
	static const char *const names[] = {
		[MEASURE_SAMPLES] = "samples", [MEASURE_PERIOD] = "period", [MEASURE_TIME] = "time"
	};

	for (enum measure measure = MEASURE_SAMPLES; measure <= MEASURE_TIME; measure++) {
		if (text_equal(text, names[measure])) {
			*(enum measure *)field = measure;
			return 0;
		}
	}
	return fail_usage(err, "'%s' is not samples, period or time", text);
}
