/* --filter for a trace unit: perf's syntax, with symbols, in place of the kernel's offsets. */
#ifndef DEVICE_FEATURES_AUX_ADDRESS_FILTER_H
#define DEVICE_FEATURES_AUX_ADDRESS_FILTER_H

#include "device/recorder/recorder.h"

/*
 * Replaces spec->filter, a list of "filter|start|stop|tracestop START [/ END] [@ FILE]", with what
 * the kernel takes. START is a symbol, an offset or '*'; END is a symbol or a size.
 */
int address_filter_translate(struct recorder *recorder, struct event_spec *spec, struct error *err);

#endif
