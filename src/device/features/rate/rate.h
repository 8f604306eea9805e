/* --max-rate: has the core thin the samples by as much as keeps the output under a rate. */
#ifndef DEVICE_FEATURES_RATE_RATE_H
#define DEVICE_FEATURES_RATE_RATE_H

#include "device/recorder/feature.h"

struct rate_settings {
	uint64_t limit; /* bytes a second, or 0 */
};

extern const struct feature rate_feature;
extern const struct option_spec rate_options[];

#endif
