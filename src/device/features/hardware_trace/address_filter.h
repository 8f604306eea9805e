/* --filter for a trace unit: perf's syntax, with symbols, in place of the kernel's offsets. */
#ifndef DEVICE_FEATURES_HARDWARE_TRACE_ADDRESS_FILTER_H
#define DEVICE_FEATURES_HARDWARE_TRACE_ADDRESS_FILTER_H

#include "base/file.h"
#include "device/kernel/events/event_spec.h"

/*
 * Replaces spec->filter, a list of "filter|start|stop|tracestop START [/ END] [@ FILE]", with what
 * the kernel takes, which it keeps in `out`. START is a symbol, an offset or '*'; END is a symbol
 * or a size.
 */
int address_filter_translate(struct event_spec *spec, char out[PATH_SIZE], struct error *err);

#endif
