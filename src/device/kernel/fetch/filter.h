/*
 * A probe's --filter, where it tests fetched values. The kernel takes 0 or an old value for one
 * that it could not read, so it lets too many hits through. Here a comparison with such a null is
 * neither true nor false, as in SQL, and a hit passes only if the filter holds whatever the value
 * was.
 */
#ifndef DEVICE_KERNEL_FETCH_FILTER_H
#define DEVICE_KERNEL_FETCH_FILTER_H

#include "device/kernel/fetch/plan.h"

/*
 * For a hit that the kernel has let through. `values` has one for each item of the event's plan,
 * with no data for a null. A string's data ends with a NUL.
 */
bool fetch_filter_passes(const struct event_spec *spec, const struct bytes *values);

/* Refuses a filter that would give wrong answers. `rechecked`: by fetch_filter_passes(). */
int fetch_filter_check(const struct event_spec *spec, bool rechecked, struct error *err);

#endif
