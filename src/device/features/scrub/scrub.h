/* --scrub: the stricter form of the sieve, in which what the user names does not stay either. */
#ifndef DEVICE_FEATURES_SCRUB_SCRUB_H
#define DEVICE_FEATURES_SCRUB_SCRUB_H

#include "device/recorder/feature.h"

struct scrub_settings {
	bool asked;
};

extern const struct feature scrub_feature;
extern const struct option_spec scrub_options[];

#endif
