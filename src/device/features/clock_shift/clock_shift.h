/*
 * Gives events a clock that the kernel refuses them. It reads boottime, realtime and tai only for
 * software events, since the others may interrupt an update of those clocks. But each is
 * CLOCK_MONOTONIC plus an offset, which changes only when the clock is set or the machine wakes.
 */
#ifndef DEVICE_FEATURES_CLOCK_SHIFT_CLOCK_SHIFT_H
#define DEVICE_FEATURES_CLOCK_SHIFT_CLOCK_SHIFT_H

#include "device/recorder/feature.h"

extern const struct feature clock_shift_feature;

#endif
