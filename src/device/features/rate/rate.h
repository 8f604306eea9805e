/*
 * --max-rate: keeps an even share of the samples, and adds the periods of the others to the next
 * one kept. Changing the kernel's period will not do: that misses the threads that inherited it.
 */
#ifndef DEVICE_FEATURES_RATE_RATE_H
#define DEVICE_FEATURES_RATE_RATE_H

#include "device/recorder/feature.h"

struct rate_settings {
	uint64_t limit; /* bytes a second, or 0 */
};

extern const struct feature rate_feature;
extern const struct option_spec rate_options[];

#endif
