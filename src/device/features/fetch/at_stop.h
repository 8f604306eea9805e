/*
 * With the ptrace sampler, the tracer reads memory while the thread is held. Its samples reach the
 * recorder with a struct fetched_value in their raw data for each value that is in memory, whose
 * status is the number of bytes that were read. A sample without a stop has no raw data.
 */
#ifndef DEVICE_FEATURES_FETCH_AT_STOP_H
#define DEVICE_FEATURES_FETCH_AT_STOP_H

#include "device/recorder/event_plan.h"

/* For the event that is sampled. The caller frees its `provider_data`. */
int at_stop_plan(struct event_plan *recording, struct event_spec *spec, struct error *err);

#endif
