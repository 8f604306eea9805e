/* --scrub: of a program's memory and registers, only what points into code or the stack stays. */
#ifndef DEVICE_FEATURES_SCRUB_SCRUB_H
#define DEVICE_FEATURES_SCRUB_SCRUB_H

#include "device/recorder/feature.h"

struct scrub_settings {
	bool asked;
};

extern const struct feature scrub_feature;
extern const struct option_spec scrub_options[];

#endif
