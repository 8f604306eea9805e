/*
 * A probe's raw data. As the kernel gives it, it holds more than was asked for: the text of
 * witnesses, and what earlier hits left where a read failed. So it is read, and then made afresh.
 */
#ifndef DEVICE_FEATURES_FETCH_PROBE_DATA_H
#define DEVICE_FEATURES_FETCH_PROBE_DATA_H

#include "device/kernel/fetch/plan.h"

/* The value of an item with SOURCE_PROBE; a string's has no NUL. No data if the read failed. */
struct bytes probe_data_value(const struct fetch_plan *plan, const struct fetch *fetch,
			      struct bytes raw);

/*
 * Writes raw data of the same layout, with nothing but the header of `raw` and `values`, one for
 * each item. A null's place has zeros. A witness is empty, or has no size if its value is null.
 */
void probe_data_build(struct builder *out, const struct fetch_plan *plan, struct bytes raw,
		      const struct bytes *values);

#endif
