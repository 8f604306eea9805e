/*
 * --locks and --off-cpu. Stacks are taken where a thread goes to sleep and where another wakes it,
 * so a futex call that neither sleeps nor wakes anyone costs no dump. Nor does a wake-up by an
 * interrupt, which only ends a sleep.
 */
#ifndef DEVICE_FEATURES_WAITS_WAITS_H
#define DEVICE_FEATURES_WAITS_WAITS_H

#include "device/recorder/feature.h"

struct waits_settings {
	bool locks;
	bool off_cpu;
};

extern const struct feature waits_feature;
extern const struct option_spec waits_options[];

#endif
