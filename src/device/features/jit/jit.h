/* Carries the names of JIT code, from the /tmp/perf-PID.map of each process that has samples. */
#ifndef DEVICE_FEATURES_JIT_JIT_H
#define DEVICE_FEATURES_JIT_JIT_H

#include "device/recorder/feature.h"

extern const struct feature jit_feature;

#endif
